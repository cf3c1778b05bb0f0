export { EVERY_ADDRESS, HASH_KEY } from "./addresses";
export { notErased } from "./erased";
export { keyText, PERSON, recordRows } from "./record-keys";
