import { chunks } from "@/lib/platform/lists";
import type { Connection } from "./call";
import { call } from "./call";
import { tolerating, unavailable } from "./faults";
import { modifiedProperty, OBJECT_TYPES, scopeFor } from "./object-types";
import type { HubSpotLink, HubSpotRecord } from "./replies";
import { countReply, linksReply, MERGED_IDS, type RecordsReply, recordsReply } from "./replies";
import { VERSION } from "./send";

export interface ReadOptions {
  properties: readonly string[];
  /** Those of them to read with their history, which halves the records that a call gives. */
  history?: readonly string[];
  /** Reads deleted records, and only those. */
  archived?: boolean;
}

export const LINK_READS_PER_CALL = 1000;

/** How many characters of names a URL may hold, well short of where servers refuse one. */
const LONGEST_NAMES = 4000;

/** Whether `listRecords` can give these values itself, which saves reading the records by id. */
export function fitsInList({ properties, history = [] }: ReadOptions): boolean {
  return encodeURIComponent([...properties, ...history].join(",")).length <= LONGEST_NAMES;
}

function recordsPerCall(history: readonly string[]): number {
  return history.length > 0 ? 50 : 100;
}

export interface LookUp {
  found: Map<string, HubSpotRecord>;
  /** The ids that HubSpot said it does not have, as opposed to those that its reply merely left out. */
  notFound: Set<string>;
}

export interface RecordPage {
  records: HubSpotRecord[];
  /** Where the next page starts; undefined after the last. */
  after: string | undefined;
}

/** Reads from one portal. Give what its methods throw to `verdictFor`. */
export class HubSpot {
  constructor(
    readonly portalId: string,
    readonly connection: Connection,
  ) {}

  /**
   * Records by the id that was asked for. A merged id gives its survivor, whose `id` differs.
   * An id that HubSpot did not return is absent, which does not prove that it is deleted.
   */
  async readRecords(type: string, ids: readonly string[], options: ReadOptions): Promise<Map<string, HubSpotRecord>> {
    return (await this.lookUp(type, ids, options)).found;
  }

  async lookUp(type: string, ids: readonly string[], options: ReadOptions): Promise<LookUp> {
    const notFound = new Set<string>();
    const { properties, history = [], archived = false } = options;
    const wanted = new Set(ids);
    const found = new Map<string, HubSpotRecord>();
    for (const chunk of chunks([...wanted], recordsPerCall(history))) {
      const reply = await this.readBatch(type, archived, {
        inputs: chunk.map((id) => ({ id })),
        properties: [...new Set([...properties, MERGED_IDS])],
        propertiesWithHistory: history,
      });
      for (const record of reply?.results ?? []) {
        for (const id of [record.id, ...record.mergedIds]) if (wanted.has(id)) found.set(id, record);
      }
      for (const { context } of reply?.errors ?? []) for (const id of context?.ids ?? []) notFound.add(id);
    }
    return { found, notFound };
  }

  /** The live and the deleted contact that have this address, first or secondary. Unlike a search, this has no lag. */
  async readContactsByEmail(email: string, properties: readonly string[]): Promise<HubSpotRecord[]> {
    const body = { idProperty: "email", inputs: [{ id: email }], properties: [...properties, MERGED_IDS] };
    const live = await this.readBatch(OBJECT_TYPES.contact, false, body);
    // HubSpot does not promise to find a deleted record by its address.
    const deleted = await this.readBatch(OBJECT_TYPES.contact, true, body).catch(tolerating("hubspot-400"));
    return [...(live?.results ?? []), ...(deleted?.results ?? [])];
  }

  private async readBatch(type: string, archived: boolean, body: object): Promise<RecordsReply | undefined> {
    const reply = await call(this.connection, {
      path: `/crm/objects/${VERSION}/${type}/batch/read`,
      query: { archived: String(archived) },
      body,
      scope: scopeFor(type),
      reply: recordsReply,
    }).catch(tolerating("hubspot-404"));
    if (reply?.errors.some(({ category }) => category !== "OBJECT_NOT_FOUND")) throw unavailable(PARTIAL);
    return reply;
  }

  /** A page of every record, or of every deleted one. Ask for values only if `fitsInList`. */
  async listRecords(type: string, options: Partial<ReadOptions> & { after?: string }): Promise<RecordPage> {
    const { properties = [], history = [], archived = false, after } = options;
    const { results, paging } = await call(this.connection, {
      path: `/crm/objects/${VERSION}/${type}`,
      query: {
        limit: String(recordsPerCall(history)),
        archived: String(archived),
        properties: [...new Set([...properties, MERGED_IDS])].join(","),
        ...(history.length > 0 && { propertiesWithHistory: history.join(",") }),
        ...(after && { after }),
      },
      scope: scopeFor(type),
      reply: recordsReply,
    });
    return { records: results, after: paging };
  }

  /**
   * A page of the records modified since a time, without values. Each page is a new search that starts after the last
   * id, because one search ends at 10,000 results and more than that can share a time.
   */
  async searchModified(type: string, since: Date, after = "0"): Promise<RecordPage> {
    const filters = [
      { propertyName: modifiedProperty(type), operator: "GTE", value: String(since.getTime()) },
      { propertyName: "hs_object_id", operator: "GT", value: after },
    ];
    const { results, paging } = await call(this.connection, {
      path: `/crm/objects/${VERSION}/${type}/search`,
      body: {
        filterGroups: [{ filters }],
        sorts: [{ propertyName: "hs_object_id", direction: "ASCENDING" }],
        properties: ["hs_object_id"],
        limit: 200,
      },
      scope: scopeFor(type),
      reply: recordsReply,
    });
    return { records: results, after: paging && results.at(-1)?.id };
  }

  /** About how many live records there are: search can lag. */
  async countRecords(type: string): Promise<number> {
    const { total } = await call(this.connection, {
      path: `/crm/objects/${VERSION}/${type}/search`,
      body: { properties: ["hs_object_id"], limit: 1 },
      scope: scopeFor(type),
      reply: countReply,
    });
    return total;
  }

  /** Each record's links to one type. A record is present only if HubSpot gave its whole list, even an empty one. */
  async readLinks(type: string, toType: string, ids: readonly string[]): Promise<Map<string, HubSpotLink[]>> {
    const links = new Map<string, HubSpotLink[]>();
    const toRead: { id: string; after?: string }[] = ids.map((id) => ({ id }));
    const unfinished = new Set(ids);
    while (toRead.length > 0) {
      const { results, errors } = await call(this.connection, {
        path: `/crm/associations/${VERSION}/${type}/${toType}/batch/read`,
        body: { inputs: toRead.splice(0, LINK_READS_PER_CALL) },
        scope: scopeFor(toType),
        reply: linksReply,
      });
      for (const { from, to, paging } of results) {
        links.set(from.id, [...(links.get(from.id) ?? []), ...to]);
        if (paging) toRead.push({ id: from.id, after: paging });
        else unfinished.delete(from.id);
      }
      for (const { category, subCategory, context } of errors) {
        if (`${category} ${subCategory}`.includes("NO_ASSOCIATIONS_FOUND")) {
          for (const id of context?.fromObjectId ?? []) if (!links.has(id) && unfinished.delete(id)) links.set(id, []);
        } else if (category !== "OBJECT_NOT_FOUND") throw unavailable(PARTIAL);
      }
    }
    for (const id of unfinished) links.delete(id);
    return links;
  }
}

const PARTIAL = "failed to read some of the records";
