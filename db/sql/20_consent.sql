-- The rules of consent. A word is an opt-out or a lift. `words_of` places a person's words at mailboxes,
-- `judge_mailboxes` lets the newest one at each win, and `consent_at` reads the result.
-- `offset 0` keeps a look-up on its index, however many there are.

-- These contacts and every id that has been merged with one, in either direction and through any chain.
create or replace function ratchet.same_people(portal bigint, contacts bigint[]) returns table (contact_id bigint)
language sql stable parallel safe
begin atomic
  with recursive person (id) as (
    select unnest(contacts)
    union
    select other_id from person, lateral (
      select other_id from ratchet.merged_contacts where (contact_id, portal_id) = (person.id, portal) offset 0) as merged
  )
  select id from person;
end;

create or replace function ratchet.same_person(portal bigint, contact bigint) returns table (contact_id bigint)
language sql stable parallel safe
begin atomic
  select contact_id from ratchet.same_people(portal, array[contact]);
end;

-- A contact's mailboxes over time: null while it had none. The first also takes all the time before it was known.
create or replace function ratchet.mailboxes_held(portal bigint, contact bigint)
returns table (mailbox text, known_at timestamptz, since timestamptz, until timestamptz)
language sql stable parallel safe
begin atomic
  select mailbox, occurred_at,
    case when row_number() over by_time = 1 then '-infinity' else occurred_at end,
    coalesce(lead(occurred_at) over by_time, 'infinity')
  from (
    select *, lag(mailbox) over (order by occurred_at) as previous
    from (
      select occurred_at,
        case
          when value is null then coalesce(mailbox, address)
          when address is not null
          then ratchet.mailbox_of((select hash_key from ratchet.consent_settings), portal, address)
        end as mailbox
      from ratchet.addresses where (contact_id, portal_id) = (contact, portal) offset 0) as entries
  ) as history
  where mailbox is distinct from previous
  window by_time as (order by occurred_at);
end;

-- The contact property that holds the flag of an email type.
create or replace function ratchet.flag_of(email_type text) returns text
language sql immutable parallel safe
return case
  when email_type = 'all' then 'hs_email_optout'
  when starts_with(email_type, 'brand:') then 'business_unit_optout_' || substr(email_type, 7)
  else 'hs_email_optout_' || email_type
end;

-- The words of one person, who is these contacts, each at the mailboxes where it counts.
create or replace function ratchet.words_of(portal bigint, person bigint[])
returns table (
  contact_id bigint, mailbox text, email_type text, occurred_at timestamptz, opted_out boolean, flagged boolean, in_doubt boolean)
language sql stable parallel safe
begin atomic
  with rivals as materialized (
    select contact_id, nullif(mailbox, '') as mailbox, received_at from ratchet.rival_mailboxes
    where contact_id = any(person) and portal_id = portal),

  -- A rival may have been the address at any time until the first change after it came, or until it became the known one.
  periods as materialized (
    select holder, its.* from unnest(person) as holder, ratchet.mailboxes_held(portal, holder) as its
    union all
    select contact_id, rivals.mailbox, null, '-infinity',
      coalesce(case when known.mailbox is distinct from rivals.mailbox then known.until else known.since end, 'infinity')
    from rivals left join ratchet.mailboxes_held(portal, contact_id) as known on since <= received_at and received_at < until),

  -- Someone who is gone lifts nothing: an opt-out must outlast whatever HubSpot clears along with the contact.
  -- After a tie it is unknown which address even an earlier lift was for.
  gone as materialized (
    select coalesce(min(least(
      (select occurred_at from ratchet.privacy_deletions where (contact_id, portal_id) = (member, portal)),
      (select erased_at from ratchet.erasures where (object_id, portal_id, object_type) = (member, portal, '0-1')),
      (select '-infinity'::timestamptz from rivals where received_at = 'infinity' limit 1)
    )), 'infinity') as gone_at
    from unnest(person) as member),

  -- A word stands until the next that is no doubt.
  said as materialized (
    select word.*, first_known_at, coalesce(min(occurred_at) filter (where not in_doubt) over later, 'infinity') as stands_until,
      exists (
        select from periods where holder = member and mailbox is not null and known_at <= occurred_at and occurred_at < until
      ) as had_address
    from unnest(person) as member,
      lateral (select min(known_at) from periods where holder = member) as own (first_known_at),
      lateral (
        select contact_id, email_type, occurred_at, opted_out, blank, item_id > 0 as in_doubt from ratchet.opt_outs
        where (contact_id, portal_id) = (member, portal) offset 0) as word
    where opted_out or occurred_at < (select gone_at from gone)
    window later as (
      partition by contact_id, email_type order by occurred_at desc, in_doubt desc rows between unbounded preceding and 1 preceding)),

  -- An opt-out belongs to the address of its time, and is carried to each later one for as long as it stands.
  -- HubSpot does not announce the address that a merge moves, so while a contact has none, it borrows the others'.
  -- A doubt may be of any earlier time, and so of any address, borrowed ones too.
  -- A doubt, and whatever is at a rival, counts as carried, to give a blank no power.
  opt_outs as materialized (
    select contact_id, mailbox, email_type, occurred_at, in_doubt,
      in_doubt or bool_and(occurred_at < since or known_at is null) as carried
    from said join periods on holder = contact_id or in_doubt or not had_address
    where opted_out and mailbox is not null and (in_doubt or occurred_at < until) and since < stands_until
    group by 1, 2, 3, 4, 5),

  -- HubSpot clears the flags as it changes an address. So a lift belongs to the address of five seconds later, and is
  -- only a blank if that is a new one. Among several borrowed addresses, or beside a rival, it is for none.
  -- Beside a merge it is only a blank too, since it may be a value that was moved.
  lifts as materialized (
    select contact_id, min(mailbox) as mailbox, email_type, occurred_at, bool_or(blank or since >= occurred_at) or exists (
      select from ratchet.merges where object_id = any(person) and (portal_id, object_type) = (portal, '0-1')
        and merges.occurred_at between said.occurred_at - interval '5 seconds' and said.occurred_at + interval '5 seconds'
      offset 0) as blank
    from said join periods on holder = contact_id or first_known_at is null and not exists (
      -- A contact whose address has been cleared no longer has the borrowed one.
      select from ratchet.addresses as own where (own.contact_id, portal_id) = (said.contact_id, portal)
        and own.occurred_at <= said.occurred_at + interval '5 seconds' offset 0)
    where not opted_out and since <= occurred_at + interval '5 seconds' and occurred_at + interval '5 seconds' < until
    group by contact_id, email_type, occurred_at having count(distinct mailbox) = 1 and every(known_at is not null))

  -- A blank takes back an opt-out that the person has only carried here, and leaves other people's alone.
  select contact_id, mailbox, email_type, occurred_at, true, false, in_doubt from opt_outs
  where not carried or not exists (
    select from lifts
    where blank and (lifts.mailbox, lifts.email_type) = (opt_outs.mailbox, opt_outs.email_type)
      and lifts.occurred_at > opt_outs.occurred_at)

  -- `false` lifts any opt-out. A blank does only where the person had opted out.
  union all
  select contact_id, mailbox, email_type, occurred_at, false, false, false from lifts
  where not blank or exists (
    select from opt_outs
    where not carried and (opt_outs.mailbox, opt_outs.email_type) = (lifts.mailbox, lifts.email_type)
      and opt_outs.occurred_at < lifts.occurred_at)

  -- An active contact's flag in the mirror holds for its present address, whatever the history says.
  union all
  select contact_id, mailbox, email_type, flag.occurred_at, true, true, false
  from said join periods on holder = contact_id or first_known_at is null, lateral (
    select occurred_at from ratchet.records, ratchet.unpack_value(properties -> ratchet.flag_of(email_type))
    where (object_id, portal_id, object_type) = (contact_id, portal, '0-1')
      and ratchet.normal_address(value) = 'true' offset 0) as flag
  where not in_doubt and stands_until = 'infinity' and until = 'infinity' and mailbox is not null and (
    select status = 'active' from ratchet.record_states
    where (object_id, portal_id, object_type) = (contact_id, portal, '0-1'));
end;

-- Brings `consents` up to date for these mailboxes. A flag beats every lift; else the newest word wins, and a tie opts out.
create or replace function ratchet.judge_mailboxes(mailboxes text[]) returns void
language plpgsql set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
begin
  delete from ratchet.consents where mailbox = any(mailboxes);
  insert into ratchet.consents (mailbox, portal_id, email_type, opted_out, in_doubt, changed_at)
  select box, portal_id, email_type, stands or doubted, doubted and not stands,
    case when stands then opted_out_at when doubted then doubted_at else lifted_at end
  from (select distinct unnest(mailboxes) collate "C") as given (box), lateral (
    select portal_id, email_type, bool_or(flagged) as flagged,
      max(occurred_at) filter (where opted_out and not in_doubt) as opted_out_at,
      max(occurred_at) filter (where in_doubt) as doubted_at,
      max(occurred_at) filter (where not opted_out) as lifted_at
    from (
      select portal_id, email_type, occurred_at, opted_out, flagged, in_doubt from ratchet.placed_words where mailbox = box
      union all
      select portal_id, email_type, occurred_at, opted_out, false, false from ratchet.address_words where mailbox = box) as words
    group by 1, 2) as newest,
    lateral (
      select flagged or (opted_out_at >= coalesce(lifted_at, '-infinity')) is true,
        (doubted_at >= coalesce(lifted_at, '-infinity')) is true) as verdict (stands, doubted);
end $$;

-- 0.1.0 hashed an erased address without folding it. Once the address is seen again, its mailbox is known.
-- Returns the contacts that had it.
create or replace function ratchet.fold_old_hashes(portal bigint, normal_addresses text[]) returns bigint[]
language sql
begin atomic
  with mended as (
    update ratchet.addresses set mailbox = ratchet.mailbox_of(key, portal, plain)
    from (
      select distinct plain, (select hash_key from ratchet.consent_settings) from unnest(normal_addresses) as plain
      where not ratchet.needs_no_folding(plain)) as given (plain, key)
    where address = ratchet.hashed_address(key, portal, plain) and mailbox is null
    returning contact_id)
  select array(select contact_id from mended);
end;

-- Brings consent up to date after a change to these contacts. Outside a migration, call it through `updateConsent`.
-- `lost_words` says that words of theirs have been deleted, so those with none left are worked out too.
create or replace function ratchet.update_consent(portal bigint, contacts bigint[], lost_words boolean default false) returns void
language plpgsql set search_path = '' set plan_cache_mode = force_generic_plan set enable_seqscan = off set jit = off as $$
declare
  members bigint[];
  mailboxes text[];
  erased bigint[];
begin
  -- Most people have said nothing, and cost only two probes for each of their ids.
  members := array(
    select id from ratchet.same_people(portal, contacts) as person (id)
    where lost_words or exists (select from ratchet.opt_outs where (contact_id, portal_id) = (id, portal) offset 0));
  if members = '{}' then return; end if;
  members := array(select contact_id from ratchet.same_people(portal, members));

  erased := ratchet.fold_old_hashes(portal, array(
    select address from ratchet.addresses where contact_id = any(members) and portal_id = portal and value is not null));
  if erased <> '{}' then perform ratchet.update_consent(portal, erased); end if;

  with removed as (
    delete from ratchet.placed_words where contact_id = any(members) and portal_id = portal returning mailbox),
  placed as (
    insert into ratchet.placed_words (portal_id, contact_id, mailbox, email_type, occurred_at, opted_out, flagged, in_doubt)
    select portal, word.* from (
      select distinct array(select contact_id from ratchet.same_person(portal, id) order by 1) from unnest(members) as id
    ) as people (person), ratchet.words_of(portal, person) as word
    returning mailbox)
  select array(select mailbox from removed union select mailbox from placed) into mailboxes;
  perform ratchet.judge_mailboxes(mailboxes);

  -- A contact waits for an address while an opt-out counts nowhere, unless it was lifted and the addresses are known.
  with waiting as (
    select id from unnest(members) as id where exists (
      select from ratchet.opt_outs as word
      where (contact_id, portal_id) = (id, portal) and opted_out
        and (select count(*) from ratchet.placed_words where (contact_id, portal_id) = (id, portal)
          and (email_type, occurred_at) = (word.email_type, word.occurred_at)) = 0
        and (
          not exists (select from ratchet.addresses where (contact_id, portal_id) = (id, portal) and address is not null offset 0)
          or occurred_at = (
            select max(occurred_at) from ratchet.opt_outs where (contact_id, portal_id, email_type) = (id, portal, word.email_type)))
      offset 0)),
  found as (
    delete from ratchet.address_lookups
    where contact_id = any(array(select unnest(members) except select id from waiting)) and portal_id = portal)
  -- The opt-out's own run asks HubSpot first.
  insert into ratchet.address_lookups (contact_id, portal_id, due_at)
  select id, portal, now() + interval '30 seconds' from waiting on conflict do nothing;
end $$;

-- The consent of a normal address, by email type. A hash that 0.1.0 made may be of the address as it is spelled.
create or replace function ratchet.consent_at(key bytea, portal bigint, address text)
returns table (email_type text, opted_out boolean, changed_at timestamptz, in_doubt boolean)
language sql stable parallel safe
begin atomic
  select email_type, opted_out, changed_at, in_doubt from ratchet.consents
  where mailbox = any(case
    when ratchet.needs_no_folding(address) then array[ratchet.hashed_address(key, portal, address)]
    else array[ratchet.hashed_address(key, portal, ratchet.folded_address(address)), ratchet.hashed_address(key, portal, address)]
  end);
end;

-- Whether a brand's opt-out reaches any of these email types. It does if their brands are unknown.
create or replace function ratchet.brand_covers(portal bigint, brand text, email_types text[]) returns boolean
language sql stable parallel safe
return coalesce((
  select bool_or(brand_id is null or 'brand:' || brand_id = brand) from ratchet.email_types
  where portal_id = portal and id = any(brand_covers.email_types)), true);

-- Whether a word about one email type, or a brand, is about any of the types that were asked for. None means any.
create or replace function ratchet.covers(portal bigint, email_type text, asked text[]) returns boolean
language sql stable parallel safe
return case
  when asked = '{}' or email_type = any(asked) then true
  when starts_with(email_type, 'brand:') then ratchet.brand_covers(portal, email_type, asked)
  else false
end;

-- Whether a word stops a mailing of an email type; of any, if that is null.
create or replace function ratchet.stops(portal bigint, email_type text, opted_out boolean, asked text) returns boolean
language sql stable parallel safe
return opted_out and (asked is null or email_type = 'all' or ratchet.covers(portal, email_type, array[asked]));

-- Why there is no answer for a portal that has no row. Its webhooks may have come, and been left in their batches.
create or replace function ratchet.unknown_portal(portal bigint) returns text
language sql stable parallel safe
return format('Ratchet has taken in nothing of portal %s. Check the id, and that the config''s portals do not leave it out.',
  coalesce(portal::text, 'null'));

-- Whether an address may be emailed. In PL/pgSQL, which keeps its plan between calls and can refuse a question.
create or replace function ratchet.may_email(portal bigint, spelling text, given_type text) returns boolean
language plpgsql stable parallel safe set search_path = '' set plan_cache_mode = force_generic_plan as $$
declare
  address text := ratchet.normal_address(spelling);
  asked text;
  key bytea;
  box text;
  barred text;
begin
  if given_type is not null then
    if given_type !~* '^\s*(all|0*[1-9][0-9]{0,18})\s*$' then
      raise invalid_parameter_value using message = 'The email type must be the id of one, or ''all''.';
    end if;
    asked := ltrim(ratchet.normal_address(given_type), '0');
  end if;

  select hash_key, case when purged_at is not null then 'has been purged' when unlisted then 'is not among the config''s portals' end
  into key, barred from ratchet.consent_settings, ratchet.portals where id = portal;
  if not found then
    raise invalid_parameter_value using message = ratchet.unknown_portal(portal);
  elsif barred is not null then
    raise invalid_parameter_value using message = format('Portal %s %s.', portal, barred);
  end if;

  -- What `consent_at` and `stops` come to for such an address. Their other cases would be made ready anew at each call.
  if ratchet.needs_no_folding(address) then
    box := ratchet.hashed_address(key, portal, address);
    if asked is null then
      perform from ratchet.consents where mailbox = box and opted_out;
    else
      perform from ratchet.consents where mailbox = box and ratchet.stops(portal, email_type, opted_out, asked);
    end if;
    return not found;
  end if;
  perform from ratchet.consent_at(key, portal, address) where ratchet.stops(portal, email_type, opted_out, asked);
  return ratchet.is_one_address(address) and not found;
end $$;

-- `consent_at`, with the address's two flags beside each row, and when each was last set.
-- A brand's opt-out sets the flag for all email as long as no email type's brand is known.
create or replace function ratchet.consent_with_flags(key bytea, portal bigint, address text, newsletter_types text[])
returns table (
  email_type text, opted_out boolean, changed_at timestamptz, in_doubt boolean,
  newsletter boolean, newsletter_at timestamptz, all_email boolean, all_email_at timestamptz)
language sql stable parallel safe
begin atomic
  select email_type, opted_out, changed_at, in_doubt,
    bool_or(opted_out and of_newsletter) over (),
    coalesce(max(changed_at) filter (where opted_out and of_newsletter) over (), max(changed_at) filter (where of_newsletter) over ()),
    bool_or(opted_out and of_all) over (),
    coalesce(max(changed_at) filter (where opted_out and of_all) over (), max(changed_at) filter (where of_all) over ())
  from ratchet.consent_at(key, portal, address), lateral (
    select ratchet.covers(portal, email_type, newsletter_types),
      email_type = 'all' or starts_with(email_type, 'brand:') and not exists (
        select from ratchet.email_types where portal_id = portal and brand_id is not null)
  ) as about (of_newsletter, of_all);
end;

-- The flags alone; no row if nothing was ever said about the address.
-- With its owner's rights, since a view would call it with its reader's.
create or replace function ratchet.flags_of(portal bigint, address text)
returns table (newsletter boolean, newsletter_at timestamptz, all_email boolean, all_email_at timestamptz)
language plpgsql stable parallel safe rows 1 security definer
set search_path = '' set plan_cache_mode = force_generic_plan set jit = off as $$
declare
  settings ratchet.consent_settings;
begin
  select * into settings from ratchet.consent_settings;
  return query
  select its.newsletter, its.newsletter_at, its.all_email, its.all_email_at
  from ratchet.consent_with_flags(settings.hash_key, portal, address, settings.newsletter_types) as its limit 1;
end $$;

-- Each address with a word, and its flags. One that only erased people have had is left out.
-- It has no `group by` or `distinct`, so a join looks up only the addresses that it needs.
create or replace view ratchet.address_flags as
select portal_id, address, flags.*
from (
  select portal_id, address, contact_id, occurred_at, null as word from ratchet.addresses
  union all
  select portal_id, address, null, null, email_type || origin::text from ratchet.address_words
) as known, ratchet.flags_of(portal_id, address) as flags
where case
  when address is null or starts_with(address, 'ERASED:') then false
  -- Most addresses have no word, and so cost one probe.
  when ratchet.needs_no_folding(address) and not exists (
    select from (select (select hash_key from ratchet.consent_settings) offset 0) as settings (key), lateral (
      select from ratchet.consents where mailbox = ratchet.hashed_address(key, known.portal_id, known.address) offset 0) as its
  ) then false
  -- Of all the rows that have the address, only the first counts.
  else (
    select (first.contact_id, first.occurred_at, first.word) is not distinct from (known.contact_id, known.occurred_at, known.word)
    from (
      select contact_id, occurred_at, null as word from ratchet.addresses as had
      where (had.address, had.portal_id) = (known.address, known.portal_id) and not exists (
        select from ratchet.erasures
        where (object_id, portal_id, object_type) = (had.contact_id, had.portal_id, '0-1') offset 0)
      union all
      select null, null, email_type || origin::text from ratchet.address_words as said
      where (said.address, said.portal_id) = (known.address, known.portal_id)
      offset 0) as first
    order by first.contact_id, first.occurred_at, first.word limit 1)
end;
