import fc from "fast-check";
import { expect, test } from "vitest";
import { getConsent } from "@/lib/features/consent/get-consent";
import { ALL, address, mayEmail, merge } from "../support/consent";
import { newContext } from "../support/database";
import { drain, edit, feed, item, T0 } from "../support/notifications";

const SPELLINGS = {
  a: ["a@x.test", "A@x.test"],
  b: ["jos\u00E9@x.test", "jose\u0301@x.test"],
  c: ["stra\u00DFe@b\u00FCcher.test", "strasse@xn--bcher-kva.test"],
};
const PROPERTIES = { all: ALL, 5: `${ALL}_5`, "brand:9": "business_unit_optout_9" };
const mailboxOf = (spelling) => Object.keys(SPELLINGS).find((name) => SPELLINGS[name].includes(spelling)) ?? null;

// Few contacts and few moments, on both sides of the five seconds, so that ties and contests are the usual case.
const contact = fc.integer({ min: 1, max: 4 });
const at = fc.constantFrom(0, 1, 5000, 5001, 12_000, 20_000, 30_000);
const event = fc.oneof(
  {
    weight: 7,
    arbitrary: fc.record({ contact, at, spelling: fc.constantFrom(...Object.values(SPELLINGS).flat(), "") }),
  },
  {
    weight: 14,
    arbitrary: fc.record({
      contact,
      at,
      type: fc.constantFrom("all", "all", "all", "5", "brand:9"),
      value: fc.constantFrom("true", "true", "false", "", ""),
    }),
  },
  { weight: 1, arbitrary: fc.record({ contact, at, into: contact }).filter(({ contact, into }) => into > contact) },
  {
    weight: 2,
    arbitrary: fc.record({ contact, at, kind: fc.constantFrom("deletion", "deletion", "restore", "privacyDeletion") }),
  },
);

function asItem({ contact, at, spelling, type, value, into, kind }) {
  if (kind) return item(`contact.${kind}`, contact, T0 + at);
  if (into) return merge(T0 + at, into, contact);
  return type ? edit(contact, T0 + at, PROPERTIES[type], value) : address(contact, T0 + at, spelling);
}

/** A hash cannot be compared, so if an erasure comes between two addresses of one millisecond, opt-outs count for both. */
function withoutErasedTies(history) {
  if (!history.some(({ kind }) => kind === "privacyDeletion")) return history;
  const firstOf = ({ contact, at }) =>
    history.find((one) => "spelling" in one && one.contact === contact && one.at === at);
  return history.filter((one) => !("spelling" in one) || firstOf(one) === one);
}

/** One event for each moment, in order of time: the one that is greatest in `tiebreak`. */
function timeline(events, tiebreak) {
  const sorted = events.toSorted(
    (a, b) => a.at - b.at || Buffer.compare(Buffer.from(tiebreak(a)), Buffer.from(tiebreak(b))),
  );
  return [...new Map(sorted.map((one) => [one.at, one])).values()];
}

/** The plain model: where each of a history's words counts. */
function place(history) {
  const own = (id) => history.filter(({ contact }) => contact === id);
  const personOf = (id) => {
    const person = new Set([id]);
    for (const member of person) {
      for (const { contact, into } of history)
        if (into && [contact, into].includes(member)) person.add(contact).add(into);
    }
    return [...person];
  };
  const movesOf = (id) =>
    timeline(
      own(id).filter((one) => "spelling" in one),
      ({ spelling }) => spelling,
    )
      .map(({ at, spelling }) => ({ at, mailbox: mailboxOf(spelling) }))
      .filter(({ mailbox }, index, list) => mailbox !== (list[index - 1]?.mailbox ?? null));
  const moveAt = (moves, time) => moves.findLast(({ at }) => at <= time) ?? moves[0];

  const placed = [];
  for (const id of [1, 2, 3, 4]) {
    const person = personOf(id);
    const goneAt = Math.min(...person.flatMap(own).flatMap(({ kind, at }) => (kind === "privacyDeletion" ? at : [])));
    const deletions = timeline(
      own(id).filter(({ kind }) => kind),
      ({ kind }) => String(Number(kind === "deletion")),
    );
    const active = goneAt === Infinity && !own(id).some(({ into }) => into) && deletions.at(-1)?.kind !== "deletion";
    const [mine, theirs] = [movesOf(id), person.map(movesOf).filter((moves) => moves.length > 0)];
    const lastMergeOf = (member) => Math.max(...own(member).flatMap(({ into, at }) => (into ? at : [])));
    const usual = mine.length > 0 ? [mine] : theirs;

    for (const type of Object.keys(PROPERTIES)) {
      const words = timeline(
        own(id).filter((one) => one.type === type),
        ({ value }) => value,
      ).filter(({ value, at }) => value === "true" || at < goneAt);
      for (const [index, { value, at }] of words.entries()) {
        const put = (mailbox, sort) => mailbox && placed.push({ person: Math.min(...person), mailbox, type, at, sort });
        if (value === "true") {
          const nextAt = words[index + 1]?.at ?? Infinity;
          for (const moves of mine[0]?.at <= at && moveAt(mine, at).mailbox ? [mine] : theirs) {
            put(moveAt(moves, at).mailbox, "out");
            for (const move of moves.slice(1)) if (move.at > at && move.at < nextAt) put(move.mailbox, "carried");
          }
          if (active && nextAt === Infinity) for (const moves of usual) put(moves.at(-1).mailbox, "flag");
        } else if (mine.length > 0 || !own(id).some((one) => "spelling" in one && one.at <= at + 5000)) {
          const targets = usual.map((moves) => moveAt(moves, at + 5000));
          const moved =
            targets.some((move, which) => move.at >= at && move !== usual[which][0]) ||
            person.some((member) => Math.abs(lastMergeOf(member) - at) <= 5000);
          const mailboxes = new Set(targets.flatMap(({ mailbox }) => mailbox ?? []));
          if (mailboxes.size === 1) put([...mailboxes][0], moved || value === "" ? "blank" : "false");
        }
      }
    }
  }
  return placed;
}

/** Plays the words at one mailbox in order, each tie's opt-out last. */
function play(words) {
  const isOut = ({ sort }) => sort !== "false" && sort !== "blank";
  const takenBack = (word) =>
    word.sort === "carried" &&
    words.some(({ sort, person, at }) => sort === "blank" && person === word.person && at > word.at);
  const optedOut = new Set();
  let [answer, lastOptOut] = [];
  for (const word of words.filter((one) => !takenBack(one)).sort((a, b) => a.at - b.at || isOut(a) - isOut(b))) {
    if (word.sort === "out") optedOut.add(word.person);
    if (word.sort === "blank" && !optedOut.has(word.person)) continue;
    answer = { emailType: word.type, optedOut: isOut(word), changedAt: new Date(T0 + word.at).toISOString() };
    if (isOut(word)) lastOptOut = answer;
  }
  return words.some(({ sort }) => sort === "flag") ? lastOptOut : answer;
}

test("any order and grouping of a history gives the model's consent", async () => {
  const context = await newContext();
  let portalId = 0;
  const history = fc.array(event, { minLength: 10, maxLength: 36, size: "max" }).map(withoutErasedTies);
  const property = fc.asyncProperty(history, fc.integer({ min: 4, max: 15 }), async (events, size) => {
    const portal = String(++portalId);
    const items = events.map((one) => ({ ...asItem(one), portalId }));
    while (items.length > 0) {
      await feed(context, items.splice(0, size));
      await drain(context, "erasures");
    }

    const placed = place(events);
    const spellings = Object.values(SPELLINGS).flat();
    const expected = spellings.map((spelling) =>
      ["5", "all", "brand:9"].flatMap(
        (type) => play(placed.filter((word) => word.type === type && word.mailbox === mailboxOf(spelling))) ?? [],
      ),
    );
    expect((await getConsent(context, portal, spellings)).map(({ optOuts }) => optOuts)).toEqual(expected);
    expect(await mayEmail(context, spellings, "7", portal)).toEqual(
      expected.map((list) => !list.some(({ emailType, optedOut }) => optedOut && emailType !== "5")),
    );
  });
  await fc.assert(property, { seed: 20270102, numRuns: 60, endOnFailure: true });
});
