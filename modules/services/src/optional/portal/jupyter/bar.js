// Written by Muster. Shows a session's time on each of its pages, and leads to the hub's page when it has ended.
(async () => {
  const base = document.currentScript.dataset.base;
  // An editor may hold text that was not saved, so it is never left by itself.
  const holdsText = !/^(terminals|desktop)\b/.test(location.pathname.slice(base.length));
  const bar = document.body.appendChild(document.createElement("a"));
  Object.assign(bar, { id: "session-bar", role: "status", target: "_blank" });
  bar.style.cssText = `position: fixed; ${innerWidth < 1000 ? "bottom" : "top"}: 2px; left: 50%; translate: -50%;
    z-index: 100000; border-radius: 12px; color: #fff; font-family: system-ui, sans-serif; text-decoration: none`;
  const show = (text, page, isUrgent) => {
    Object.assign(bar, { textContent: text, href: `/hub/${page}` });
    const look = isUrgent ? ["#b3261e", "15px", "6px 16px"] : ["#44546a", "12px", "2px 12px"];
    [bar.style.background, bar.style.fontSize, bar.style.padding] = look;
  };

  function showStatus({ seconds_left, home_is_full }) {
    const minutes = Math.max(0, Math.round(seconds_left / 60));
    const time = minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    if (seconds_left !== null && minutes <= 5) show(`${time} left. Save your work.`, "home", true);
    else if (home_is_full) show("Your home is full, so nothing can be saved. Delete some files.", "home", true);
    else show(seconds_left === null ? "Portal" : `${time} left · Portal`, "home", false);
  }

  let [hold, wasCutOff] = ["", false];
  for (;;) {
    const xsrf = document.cookie.match(/\b_xsrf=([^;]*)/)?.[1] ?? "";
    const asked = fetch(`${base}api/session-status?hold=${hold}`, { headers: { "X-XSRFToken": xsrf }, redirect: "manual" });
    const reply = await asked.catch(() => null);
    hold = reply?.ok ? "yes" : "";
    if (reply?.ok) {
      if (wasCutOff && !holdsText) return location.reload();
      showStatus(await reply.json());
      continue;
    }
    // The hub's proxy gives 503 for a server that is gone, and leads to the hub once that knows it.
    if (reply?.status === 503 || reply?.type === "opaqueredirect") {
      if (!holdsText) return location.replace("/hub/session");
      show("This session has ended. See why, and start again.", "session", true);
    } else if (reply?.status === 403) {
      show("You are signed out. Sign in again.", "home", true);
    } else {
      wasCutOff = true;
      show("The portal does not answer. Your job goes on, and this page keeps trying.", "home", true);
    }
    await new Promise((wake) => setTimeout(wake, 2000));
  }
})();
