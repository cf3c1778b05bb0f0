import { edit, item, T0 } from "../support/notifications";

/** A small seeded generator, so that every run and every server gets the same traffic. */
function randomFrom(seed) {
  let state = seed % 2 ** 32 || 1;
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % below;
  };
}

/** Makes `total` items from `itemsFor(id, n)`, disorders them over a few thousand, and packs them into bodies. */
export function traffic({ total, firstId, perBatch = 100 }, itemsFor) {
  const random = randomFrom(firstId);
  const items = [];
  for (let n = 0; items.length < total; n++) {
    for (const one of itemsFor(firstId + n, n, random)) items.push(Object.assign(one, { eventId: random(2 ** 31) }));
  }
  items.length = total;
  for (let at = total - 1; at > 0; at--) {
    const other = at - random(Math.min(at, 1000) + 1);
    [items[at], items[other]] = [items[other], items[at]];
  }
  const bodies = [];
  for (let at = 0; at < total; at += perBatch) bodies.push(JSON.stringify(items.slice(at, at + perBatch)));
  return { items, bodies };
}

const IMPORTED = { changeSource: "IMPORT", sourceId: "70000123" };

function newContact(id, n, random, more = {}) {
  const at = T0 + Math.floor(n / 5);
  const values = {
    email: `c${id}@example.test`,
    firstname: `Given${random(1e6)}`,
    lastname: `Family${random(1e6)}`,
    lifecyclestage: "lead",
  };
  const items = [
    item("contact.creation", id, at, { ...IMPORTED, changeFlag: "CREATED", ...more }),
    ...Object.entries(values).map(([name, value]) => edit(id, at, name, value, { ...IMPORTED, ...more })),
  ];
  return n % 4 === 0 ? [...items, { ...items[random(5)], attemptNumber: 1 }] : items;
}

/** A contact import: a creation and four properties each, with one item in twenty sent again. */
export const contactImport = (size) => traffic(size, newContact);

export const fiftyPortals = (size) =>
  traffic(size, (id, n, random) => newContact(id, n, random, { portalId: 50_000_000 + (n % 50) }));

/** A workflow's run over contacts that exist: one new value each. */
export const bulkEdit = (size) =>
  traffic(size, (id, n) => [edit(id, T0 + 86_400_000 + n, "lifecyclestage", "customer")]);

export const oneHotRecord = (size) =>
  traffic(size, (_, n) => [edit(size.firstId, T0 + n, `field${n % 4}`, `value ${n}`)]);

export const associations = (size) =>
  traffic(size, (id, n) => {
    const link = (family, associationType, fromObjectId, toObjectId) =>
      item(`${family}.associationChange`, undefined, T0 + n, {
        associationType,
        fromObjectId,
        toObjectId,
        associationRemoved: false,
      });
    const company = size.firstId + Math.floor(n / 10);
    return [link("contact", "CONTACT_TO_COMPANY", id, company), link("company", "COMPANY_TO_CONTACT", company, id)];
  });

export const merges = (size) =>
  traffic(size, (id, n) => [
    item("contact.merge", id + n, T0 + n, {
      primaryObjectId: id + n,
      mergedObjectIds: [id + n + 1],
      newObjectId: id + n,
    }),
  ]);

export const addresses = (size) => traffic(size, (id) => [edit(id, T0, "email", `c${id}@example.test`)]);

export const optOuts = (size) => traffic(size, (id, n) => [edit(id, T0 + 1 + n, "hs_email_optout_44467216", "true")]);

export const privacyDeletions = (size) => traffic(size, (id) => [item("contact.privacyDeletion", id, T0 + 86_400_000)]);
