/** GET `path`, or POST `body` to it. A real device's page has its key in the link's fragment. */
export async function call(path, body) {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}`, "Content-Type": "application/json" };
  const sent = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { headers, ...sent }).catch(() => {
    throw new Error("deckg-demo has stopped. Start it again, and open the link that it prints.");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
