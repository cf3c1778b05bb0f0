alter table ratchet.rival_mailboxes add column received_at timestamptz not null default 'infinity',
  drop constraint rival_mailboxes_key,
  add constraint rival_mailboxes_key primary key (contact_id, portal_id, mailbox, received_at);
--> statement-breakpoint
-- Step 1 reads these batches again, and counts the addresses, merges and items of an unknown type that it had left out.
update ratchet.batches set status = 'pending', due_at = now(), finished_at = null
where id in (
    select id / 1000000 from ratchet.faulty_items where outcome <> 'unlisted'
    union select id / 1000000 from ratchet.notifications where kind = 'unsupported')
  and encode(body, 'escape') ~ '"email"|\.merge|optout';
