import { byId } from "./elements.js";

const READ_SECONDS = 8;
// Longer than the console waits for Kafka, so that its own reason arrives.
const WRITE_SECONDS = 70;

export async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const seconds = body ? WRITE_SECONDS : READ_SECONDS;
  let response, text;
  try {
    response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      keepalive: Boolean(body),
      signal: AbortSignal.timeout(1000 * seconds),
    });
    text = await response.text();
  } catch (error) {
    throw new Error(error.name === "TimeoutError" ? `the console has not answered in ${seconds} s` : "the console cannot be reached");
  }
  if (response.status === 401 && token === sessionStorage.getItem("token")) askForToken(token);
  if (response.ok) return JSON.parse(text);
  // A proxy answers with a page of its own.
  const isOwn = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw new Error(isOwn ? text : `the console cannot be reached (HTTP ${response.status})`);
}

function askForToken(refused) {
  byId("token-problem").textContent = refused ? "That token is wrong." : "";
  if (!byId("sign-in").open) byId("sign-in").showModal();
}

byId("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token-problem").textContent = "";
  try {
    await call("totals");
    byId("sign-in").close();
  } catch (error) {
    byId("token-problem").textContent ||= error.message;
    byId("token").select();
  }
});
