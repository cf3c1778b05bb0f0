-- A processor, SQL and the API all ask for a write here, so that each checks and spells values as the others do.
-- No message quotes a value.

create or replace function ratchet.kind_of_property(type text, field_type text) returns text
language sql immutable parallel safe
return case
  when type = 'bool' or field_type = 'booleancheckbox' then 'boolean'
  when type = 'enumeration' then case field_type when 'checkbox' then 'list' else 'option' end
  when type in ('number', 'date', 'datetime') then type
  when type <> '' then 'text'
  else 'unknown'
end;

-- Null for a time with no zone, and for a day that depends on one.
create or replace function ratchet.spell_time(kind text, given text) returns text
language plpgsql stable as $$
declare
  utc timestamp;
begin
  if given ~ '^\d{4}-\d\d-\d\d$' then
    utc := given::date;
  -- With fewer digits it is more likely to be in seconds.
  elsif given ~ '^-?\d{11,14}$' then
    utc := timestamp 'epoch' + given::bigint * interval '1 millisecond';
  elsif kind = 'date' and given ~* '^\d{4}-\d\d-\d\d[T ]00:00(:00(\.0+)?)?(Z|[+-]\d\d(:?\d\d)?)?$' then
    utc := left(given, 10)::date;
  elsif given ~* '^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)$' then
    utc := given::timestamptz at time zone 'UTC';
  end if;
  return case
    when kind = 'datetime' then to_char(utc, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')
    when utc = utc::date then to_char(utc, 'YYYY-MM-DD')
  end;
exception when data_exception then
  return null;
end;
$$;

-- A value as HubSpot spells it: empty to clear the property, and null if it is of the wrong type.
create or replace function ratchet.spell_value(kind text, given jsonb) returns text
language plpgsql stable as $$
declare
  type constant text := jsonb_typeof(given);
  whole constant text := given #>> '{}';
  trimmed constant text := btrim(whole, E' \t\r\n');
begin
  if type = 'null' or whole = '' then
    return '';
  elsif type = 'array' and kind in ('list', 'unknown') then
    return (
      select coalesce(string_agg(choice #>> '{}', ';'), '') from jsonb_array_elements(given) as choice
      having bool_and(jsonb_typeof(choice) in ('string', 'number') and choice #>> '{}' ~ '^[^;]+$') is not false);
  elsif type in ('array', 'object') then
    return null;
  end if;
  case kind
    when 'number' then
      if trimmed ~* '^[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})(e[+-]?\d\d?)?$' then
        return trim_scale(trimmed::numeric)::text;
      end if;
      return null;
    when 'boolean' then return case when lower(trimmed) in ('true', 'false') then lower(trimmed) end;
    when 'date', 'datetime' then return ratchet.spell_time(kind, trimmed);
    when 'text', 'list' then return case when type <> 'boolean' then whole end;
    else return whole;
  end case;
end;
$$;

-- Why a property may not be written, or null. It is asked again before each try.
create or replace function ratchet.why_unwritable(portal bigint, type text, property text, writable text[]) returns text
language plpgsql stable as $$
declare
  definition ratchet.definitions;
begin
  select * into definition from ratchet.definitions as known
  where (known.portal_id, known.object_type, known.name) = (portal, why_unwritable.type collate "C", property collate "C");
  return format('"%s" ', left(property, 100)) || case
    when property <> all(writable) then 'is not writable: the config does not list it under `writable`.'
    when definition.sensitive then 'is sensitive, so Ratchet neither reads nor writes it.'
    when definition.read_only or definition.calculated then 'is read-only in HubSpot.'
    when definition.listed is not true and exists (
      select from ratchet.definitions as known
      where (known.portal_id, known.object_type) = (portal, why_unwritable.type collate "C") and listed)
    then 'is not among the properties that HubSpot lists.'
  end;
end;
$$;

-- Queues a write, or gives the code and the reason for which it is refused. A refusal leaves the transaction usable.
create or replace function ratchet.queue_write(
  portal bigint, type text, record_id bigint, given jsonb, writable text[],
  source text, asker text, notification bigint, occurred timestamptz,
  out write_id bigint, out code text, out reason text)
language plpgsql as $$
declare
  key_type constant text collate "C" := type;
  target bigint := record_id;
  property record;
  names text[];
  kinds text[];
  spellings text[];
begin
  if not exists (select from ratchet.portals where id = portal) then
    code := 'unknown-portal';
    reason := ratchet.unknown_portal(portal);
    return;
  elsif exists (select from ratchet.portals where id = portal and purged_at is not null) then
    code := 'portal-purged';
    reason := format('Portal %s has been purged.', portal);
    return;
  elsif exists (select from ratchet.portals where id = portal and unlisted) then
    code := 'portal-not-listed';
    reason := format('Portal %s is not among the config''s portals.', portal);
    return;
  elsif record_id is null or record_id < 0 then
    code := 'bad-write';
    reason := 'A write needs the id of a record.';
    return;
  elsif jsonb_typeof(given) is distinct from 'object' or given = '{}' then
    code := 'bad-write';
    reason := 'A write needs an object with at least one property.';
    return;
  end if;

  for property in
    select entry.key as name, kind, ratchet.spell_value(kind, entry.value) as spelling
    from jsonb_each(given) as entry
    left join ratchet.definitions as known
      on (known.portal_id, known.object_type, known.name) = (portal, key_type, entry.key collate "C"),
    ratchet.kind_of_property(known.type, known.field_type) as kind
  loop
    reason := ratchet.why_unwritable(portal, type, property.name, writable);
    if reason is not null then
      code := 'not-writable';
      return;
    elsif property.spelling is null or length(property.spelling) > 65536 then
      code := 'bad-value';
      reason := format('"%s" must be %s.', property.name, case
        when property.spelling is not null then 'at most 65,536 characters long'
        when property.kind = 'number' then 'a number'
        when property.kind = 'boolean' then 'true or false'
        when property.kind = 'date' then 'a date with no time of day, such as 2026-09-21'
        when property.kind = 'datetime' then 'a time with its zone, such as 2026-09-21T14:00:00Z'
        when property.kind = 'list' then 'a list of options, none of them empty or with a semicolon'
        when property.kind = 'option' then 'one option'
        when property.kind = 'text' then 'text'
        else 'text, a number, a boolean, a date or a list'
      end);
      return;
    end if;
    names := names || property.name;
    kinds := kinds || property.kind;
    spellings := spellings || nullif(property.spelling, '');
  end loop;

  if exists (select from ratchet.merges where (object_id, portal_id, object_type) = (record_id, portal, key_type)) then
    target := coalesce(ratchet.survivor_of(portal, type, record_id), record_id);
  end if;
  code := case
    when exists (
      select from ratchet.erasures where object_id in (record_id, target) and (portal_id, object_type) = (portal, key_type))
    then 'erased'
    when exists (
      select from ratchet.deletions where (object_id, portal_id, object_type) = (target, portal, key_type) and deleted)
    then 'deleted'
  end;
  if code is not null then
    reason := format('Record %s has been %s.', target, code);
    return;
  end if;

  -- A time far ahead would supersede every write until then.
  insert into ratchet.writes (asked_at, notification_id, object_id, portal_id, object_type, source, asked_by)
  values (
    least(coalesce(occurred, clock_timestamp()), clock_timestamp() + interval '1 minute'),
    notification, target, portal, type, source, asker)
  returning id into write_id;
  insert into ratchet.write_values (write_id, object_id, portal_id, object_type, name, kind, value)
  select queue_write.write_id, target, portal, type, * from unnest(names, kinds, spellings);
end;
$$;

create or replace function hubspot.write(portal_id bigint, object_type text, object_id bigint, properties jsonb) returns bigint
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
declare
  declared ratchet.writable_types;
  answer record;
begin
  select * into declared from ratchet.writable_types as types
  where translate(lower(btrim(write.object_type)), ' ', '_') = any(types.aliases || types.object_type collate "default");
  select * into answer from ratchet.queue_write(
    portal_id, declared.object_type, object_id, properties, coalesce(declared.properties, '{}'),
    'sql', coalesce(nullif(current_setting('role'), 'none'), session_user), null, null);
  if answer.reason is null then
    return answer.write_id;
  end if;
  raise invalid_parameter_value using message = answer.reason || case
    when declared is null and answer.code = 'not-writable' then format(' It lists nothing for the type %L.', left(object_type, 50))
    else ''
  end;
end;
$$;

revoke execute on function hubspot.write(bigint, text, bigint, jsonb) from public;
