// What is being looked at is kept in the address, so that it can be shared and Back returns to it.

import { STATES } from "./states.js";

export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const seconds = (key) => given.get(key)?.match(/^-?\d{1,10}(\.\d+)?$/)?.[0];
  if (given.get("stream")) {
    const channel = given.get("channel")?.match(/^\d{1,9}$/)?.[0];
    return { stream: given.get("stream"), last: seconds("last"), from: seconds("from"), to: seconds("to"), channel };
  }
  return {
    search: given.get("search")?.slice(0, 200) ?? "",
    state: STATES.find((state) => state === given.get("state")) ?? "",
    page: Number(given.get("page")?.match(/^\d{1,9}$/)?.[0] ?? 1),
  };
}

export function parameters(query) {
  return new URLSearchParams(Object.entries(query).filter(([, value]) => value && value !== 1)).toString();
}

export const linkTo = (query) => `#${parameters(query)}`;
