// Written by Muster. Keeps the card of a session up to date while it changes, also through a restart of the hub.
(async () => {
  const card = document.getElementById("session");
  const page = ["RUNNING", "STOPPING"].includes(card.dataset.phase) ? "/hub/session" : `/hub/spawn-pending/${jhdata.user}`;
  for (let asked = 0; ; asked++) {
    await new Promise((wake) => setTimeout(wake, asked < 60 ? 400 : 2000));
    const reply = await fetch(page, { redirect: "manual" }).catch(() => null);
    if (reply?.type === "opaqueredirect") return location.replace(page + location.search);
    if (!reply?.ok) continue;
    const now = new DOMParser().parseFromString(await reply.text(), "text/html").getElementById("session");
    if (now.dataset.phase === "ENDED") return location.reload();
    // Only what has changed is replaced, so that a button keeps the keyboard's focus.
    [...now.children].forEach((part, place) => {
      if (part.textContent !== card.children[place].textContent) card.children[place].innerHTML = part.innerHTML;
    });
  }
})();
