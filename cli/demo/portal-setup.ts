import { parseConfig } from "@/lib/config/parse-config";
import { OBJECT_TYPES } from "@/lib/hubspot/object-types";
import { type FakeOwner, type FakePipeline, FakePortal, type Traits } from "./fake-hubspot/portal";

// How the made-up company has set up its portal, and what it mirrors.

const { contact, company, deal, ticket } = OBJECT_TYPES;
export const VEHICLE = "2-4417";

export const CONFIG = parseConfig({
  objects: {
    contact: { properties: "all", links: ["company"], indexes: ["lifecyclestage"] },
    company: { properties: "all" },
    deal: { properties: "all", links: ["company", "contact"], history: ["dealstage"] },
    [VEHICLE]: { properties: "all", links: ["company"], table: "vehicles" },
  },
});

export const NEWSLETTER = "44467216";
/** Email types whose opt-outs the demo makes a processor fail on. */
export const [MENDED_TYPE, BROKEN_TYPE] = ["51002001", "51002002"];

export const LABELS = { decisionMaker: 1, lessee: 2 };

export const OWNERS: FakeOwner[] = [
  { id: "71001", userId: 9_400_101, email: "carla.mendes@example.test", firstName: "Carla", lastName: "Mendes" },
  { id: "71002", userId: 9_400_102, email: "dev.raman@example.test", firstName: "Dev", lastName: "Raman" },
  { id: "71003", userId: 9_400_103, email: "sofie.lund@example.test", firstName: "Sofie", lastName: "Lund" },
  {
    id: "71004",
    userId: 9_400_104,
    email: "tom.avery@example.test",
    firstName: "Tom",
    lastName: "Avery",
    archived: true,
  },
];

export const DEAL_STAGES: FakePipeline["stages"] = [
  { id: "appointmentscheduled", label: "Appointment scheduled" },
  { id: "qualifiedtobuy", label: "Qualified to buy" },
  { id: "presentationscheduled", label: "Presentation scheduled" },
  { id: "contractsent", label: "Contract sent" },
  { id: "closedwon", label: "Closed won", closed: true },
  { id: "closedlost", label: "Closed lost", closed: true },
];

const TICKET_STAGES = [
  { id: "1", label: "New" },
  { id: "2", label: "Waiting on contact" },
  { id: "4", label: "Closed", closed: true },
];

export const LIFECYCLE = {
  subscriber: "Subscriber",
  lead: "Lead",
  marketingqualifiedlead: "Marketing Qualified Lead",
  salesqualifiedlead: "Sales Qualified Lead",
  opportunity: "Opportunity",
  customer: "Customer",
};
export const INDUSTRIES = {
  LOGISTICS_AND_SUPPLY_CHAIN: "Logistics and Supply Chain",
  DESIGN: "Design",
  RETAIL: "Retail",
};
export const CHANNELS = { event: "At an event", phone: "By phone", email: "By email" };

const EMAIL_TYPES = [
  { id: NEWSLETTER, name: "Newsletter" },
  { id: MENDED_TYPE, name: "Product updates" },
  { id: BROKEN_TYPE, name: "Event invitations" },
];

const choice = (label: string, options?: Record<string, string>): Traits => ({ label, type: "enumeration", options });
const owner: Traits = { ...choice("Owner"), referencedObjectType: "OWNER" };

const PROPERTIES: Record<string, Record<string, Traits>> = {
  [contact]: {
    email: { label: "Email" },
    firstname: { label: "First name" },
    lastname: { label: "Last name" },
    jobtitle: { label: "Job title" },
    phone: { label: "Phone number", fieldType: "phonenumber" },
    lifecyclestage: { ...choice("Lifecycle stage", LIFECYCLE), fieldType: "radio" },
    hubspotscore: { label: "HubSpot score", type: "number" },
    passport_number: { label: "Passport number", dataSensitivity: "sensitive" },
    hs_email_optout: { label: "Unsubscribed from all email", type: "bool" },
    ...Object.fromEntries(
      EMAIL_TYPES.map(({ id, name }) => [
        `hs_email_optout_${id}`,
        choice(`Opted out of email: ${name}`, { true: "Yes", false: "No" }),
      ]),
    ),
  },
  [company]: {
    name: { label: "Company name" },
    domain: { label: "Company domain name" },
    industry: choice("Industry", INDUSTRIES),
    hubspot_owner_id: owner,
  },
  [deal]: {
    dealname: { label: "Deal name" },
    amount: { label: "Amount", type: "number" },
    pipeline: choice("Pipeline"),
    dealstage: choice("Deal stage"),
    closedate: { label: "Close date", type: "datetime" },
    channels: { ...choice("Channels", CHANNELS), fieldType: "checkbox" },
    days_to_close: { label: "Days to close", type: "number", calculated: true },
    hubspot_owner_id: owner,
  },
  [ticket]: {
    subject: { label: "Ticket name" },
    hs_pipeline: choice("Pipeline"),
    hs_pipeline_stage: choice("Ticket status"),
  },
  [VEHICLE]: {
    plate: { label: "Number plate" },
    electric: { label: "Electric", type: "bool" },
    lease_ends: { label: "Lease ends", type: "date" },
  },
};

/** A portal with no records yet. */
export function newDemoPortal(): FakePortal {
  const portal = new FakePortal();
  for (const [type, properties] of Object.entries(PROPERTIES)) {
    portal.define(type, Object.keys(properties));
    for (const [name, traits] of Object.entries(properties)) portal.traits.set(name, traits);
  }
  portal.dates.add("lease_ends");
  portal.owners.push(...OWNERS);
  portal.emailTypes.push(...EMAIL_TYPES);
  portal.customTypes.set(VEHICLE, { name: "vehicles", singular: "Vehicle", plural: "Vehicles", namedBy: "plate" });
  portal.pipelines.set(deal, [{ id: "default", label: "Sales pipeline", stages: DEAL_STAGES }]);
  portal.pipelines.set(ticket, [{ id: "0", label: "Support pipeline", stages: TICKET_STAGES }]);
  portal.labels.set(LABELS.decisionMaker, { types: [deal, contact], label: "Decision maker" });
  portal.labels.set(LABELS.lessee, { types: [VEHICLE, company], label: "Lessee", inverse: "Leased vehicle" });
  return portal;
}
