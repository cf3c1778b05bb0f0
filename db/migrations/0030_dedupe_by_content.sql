alter table ratchet.notifications add column scrubbed boolean not null default false;
--> statement-breakpoint
drop index ratchet.notifications_key;
--> statement-breakpoint
update ratchet.notifications set scrubbed = true where outcome = 'erased' and fingerprint = md5(id::text)::uuid;
--> statement-breakpoint
alter table ratchet.notifications drop column fingerprint;
--> statement-breakpoint
create index notifications_key on ratchet.notifications (object_id, portal_id, object_type, occurred_at,
  coalesce(hashtextextended(coalesce(property_value, ''), hashtext(property_name)), jsonb_hash_extended(details, 0), 0), id);
