// Sending a form, plain or by htmx: it goes once, and an ended session loses nothing of it.
// The server's halves are runs/web/middleware/act_once.py and runs/web/middleware/session.py.

(() => {
  const SENDING = "evalsite-sending";
  // A download or a stopped request leaves the page open. The server catches any later repeat.
  const LOCK_MS = 3000;
  const session = document.querySelector("meta[name=session]");
  const posts = (form) => form?.getAttribute("method") === "post";
  const lock = (form, locked) => { form.ariaBusy = locked ? "true" : null; };
  // The form that was sent last, its button, and whether that was already its second try.
  let sent = null;
  let resending = false;
  let watch;

  // By the second click of a double click, another button or page may be under the pointer.
  addEventListener("click", (event) => {
    const button = event.target.closest("button, input");
    if (event.detail < 2 || button?.type !== "submit" || !posts(button.form)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  }, true);

  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (!posts(form)) return;
    const question = !resending && (submitter?.dataset.confirm ?? form.dataset.confirm);
    if (form.ariaBusy || (question && !confirm(question))) {
      event.preventDefault();
      event.stopImmediatePropagation();
    } else {
      sent = { form, submitter, again: resending };
    }
  }, true);

  addEventListener("submit", ({ target: form, defaultPrevented }) => {
    if (defaultPrevented || !posts(form)) return;
    lock(form, true);
    setTimeout(lock, LOCK_MS, form, false);
    const cookie = `${SENDING}=${Date.now()}`;
    document.cookie = `${cookie}; path=/; max-age=10; samesite=strict`;
    clearInterval(watch);
    watch = setInterval(() => {
      if (!document.cookie.includes(`${cookie}-refused`)) return;
      clearInterval(watch);
      lock(form, false);
      recover(sent);
    }, 50);
  });
  addEventListener("pagehide", () => {
    if (watch) document.cookie = `${SENDING}=; path=/; max-age=0`;
  });

  document.addEventListener("htmx:configRequest", ({ detail: { elt, formData, triggeringEvent } }) => {
    // htmx forgets the clicked button once the focus has left it, as it does for the dialog.
    const button = triggeringEvent?.submitter;
    if (button?.name) formData.set(button.name, button.value);
    // What another element posts is a preview, which needs no record on the server.
    if (!elt.matches("form, button")) formData.delete("csrfmiddlewaretoken");
  });
  document.addEventListener("htmx:beforeSend", ({ detail: { elt } }) => {
    if (posts(elt)) lock(elt, true);
  });
  document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
    if (posts(elt)) {
      const leaving = xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh");
      if (leaving) setTimeout(lock, LOCK_MS, elt, false);
      else lock(elt, false);
    }
    if (xhr.getResponseHeader("Evalsite-Session")) {
      recover(elt === sent?.form ? sent : null, elt.matches("[data-live]"));
    } else if (!xhr.status && elt === sent?.form) {
      // A large upload that is refused for its session can look like a broken connection.
      currentSession().then((now) => now.dataset.person || recover(sent), () => {});
    }
  });

  // A script's own request was refused. It tries again by itself, and needs only a fresh token.
  document.addEventListener("evalsite:refused", () => (asked ? currentSession().catch(() => {}) : recover(null)));

  // Asks who is signed in and gives every form a token that fits. Resolves to the dialog.
  async function currentSession() {
    const dialog = (await parsed(await fetch(session.content))).getElementById("session");
    const { token } = dialog.dataset;
    for (const input of document.getElementsByName("csrfmiddlewaretoken")) input.value = token;
    document.body.setAttribute("hx-headers", JSON.stringify({ "X-CSRFToken": token }));
    return dialog;
  }

  async function parsed(response) {
    return new DOMParser().parseFromString(await response.text(), "text/html");
  }

  // A refresh that nobody asked for opens the dialog only once.
  let asked = false;
  async function recover(refused, unasked = false) {
    if (unasked && asked) return;
    asked = true;
    const dialog = await currentSession().catch(() => null);
    const mine = session.dataset.person;
    if (!dialog) {
      say("Not saved: the server did not answer. What you typed is still here.");
    } else if (mine && mine !== dialog.dataset.person) {
      ask(dialog, refused);
    } else if (refused?.again) {
      say("Not saved: the server refused the form. Cookies must be allowed, and EVALSITE_URL must be this site’s address.");
    } else {
      carryOn(refused);
    }
  }

  function carryOn(refused) {
    asked = false;
    say("");
    resending = true;
    if (refused?.form.isConnected) refused.form.requestSubmit(refused.submitter);
    resending = false;
  }

  function ask(dialog, refused) {
    if (!refused && document.querySelector("#session[open]")) return;
    document.getElementById("session")?.remove();
    document.body.append(dialog);
    dialog.showModal();
    if (refused) dialog.addEventListener("close", () => say("Not saved. Send it again to sign in."));
    dialog.addEventListener("submit", async (event) => {
      event.preventDefault();
      const form = event.target;
      if (form.ariaBusy) return;
      lock(form, true);
      const problem = await signIn(form).catch(() => "The server did not answer.");
      lock(form, false);
      form.querySelector("[role=alert]").textContent = problem;
      if (problem) return;
      dialog.remove();
      carryOn(refused);
    });
  }

  // Resolves to what went wrong, or to nothing once someone is signed in.
  async function signIn(form) {
    let now = await currentSession();
    if (!now.dataset.person) {
      const body = new FormData(form);
      if (!body.get("password")) return "You are still signed out.";
      const headers = { "X-CSRFToken": now.dataset.token };
      const answer = await fetch(form.dataset.signIn, { method: "POST", body, headers, redirect: "manual" });
      now = await currentSession();
      if (!now.dataset.person) {
        return (await parsed(answer)).querySelector(".notice.error, .errorlist")?.textContent ?? "That did not work.";
      }
    }
    session.dataset.person = now.dataset.person;
    return "";
  }
})();
