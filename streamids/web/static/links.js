// Addresses and domains, as links to the host view.

import { element } from "./elements.js";
import { amount, bytes, moment } from "./format.js";
import { address } from "./refresh.js";

const isAddress = (word) => /^\d{1,3}(\.\d{1,3}){3}$/.test(word) || (word.includes(":") && URL.canParse(`http://[${word}]`));

export const hostLink = (host, site) => host && element("a", { href: address("hosts", host, site) }, host);
export const alertLink = (alert) => element("a", { href: address("alerts", alert.id) }, alert.title);

// Links the addresses in a text, and any of `domains` or their parents.
export const linked = (text, site, domains = []) => text.split(/([\w.:-]*\w)/).map((word) =>
  isAddress(word) || (word.includes(".") && domains.some((name) => `.${name}`.endsWith(`.${word}`))) ? hostLink(word, site) : word)
  .reduce((parts, part) => {
    const isRun = typeof part === "string" && typeof parts.at(-1) === "string";
    return isRun ? parts.with(-1, parts.at(-1) + part) : [...parts, part];
  }, []);

function endpoint(host, port, site) {
  if (host == null || port == null) return hostLink(host, site);
  return host.includes(":") ? ["[", hostLink(host, site), `]:${port}`] : [hostLink(host, site), `:${port}`];
}

// Records without addresses are known by their categories.
function service(flow, example) {
  const names = flow.src_ip ? [flow.protocol, flow.service, flow.state] : Object.values(example?.features ?? {});
  return names.filter((name) => typeof name === "string").slice(0, 4).join(" ");
}

export const flowColumns = (flowOf, site) => [
  ["Time (UTC)", (row) => moment(flowOf(row).time), "mono"],
  ["Source", (row) => endpoint(flowOf(row).src_ip, flowOf(row).src_port, site), "mono"],
  ["Destination", (row) => endpoint(flowOf(row).dst_ip, flowOf(row).dst_port, site), "mono"],
  ["Service", (row) => service(flowOf(row), row.example), "mono"],
  ["Sent", (row) => bytes(flowOf(row).src_bytes), "number"],
  ["Received", (row) => bytes(flowOf(row).dst_bytes), "number"],
  ["Score", (row) => amount(row.score), "number"],
];
