alter table ratchet.opt_outs add column item_id bigint not null default 0, drop constraint opt_outs_key,
  add constraint opt_outs_key primary key (contact_id, portal_id, email_type, occurred_at, item_id);
--> statement-breakpoint
create index opt_outs_doubts on ratchet.opt_outs (item_id) where item_id > 0;
--> statement-breakpoint
alter table ratchet.placed_words add column in_doubt boolean not null default false;
--> statement-breakpoint
alter table ratchet.consents add column in_doubt boolean not null default false;
--> statement-breakpoint
-- What they take or return has changed, so they cannot be replaced.
drop function if exists ratchet.flags_at, ratchet.consent_at, ratchet.words_of, ratchet.update_consent;
--> statement-breakpoint
-- Step 1 reads these batches again, and counts the opt-outs that it had left out.
update ratchet.batches set status = 'pending', due_at = now(), finished_at = null
where id in (select id / 1000000 from ratchet.faulty_items where outcome <> 'unlisted')
  and encode(body, 'escape') ~ 'optout|privacyDeletion';
