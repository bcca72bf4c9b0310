import { byId } from "./elements.js";

export async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
    body: body && JSON.stringify(body),
  });
  if (response.status === 401 && !byId("sign-in").open) byId("sign-in").showModal();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value);
  byId("sign-in").close();
  dispatchEvent(new Event("refresh"));
});
