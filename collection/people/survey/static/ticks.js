// Keeps the ticks of the page that is not yet handed in. They stay in this tab, under their
// owner's mark, and the next page of anyone replaces them. Every page works without this.
"use strict";

// A page that the browser kept in memory may belong to the person before.
addEventListener("pageshow", (event) => {
  if (event.persisted) {
    document.body.hidden = true;
    location.reload();
  }
});

// Left open, a personal code would let the next person withdraw its owner.
const code = document.getElementById("personal-code");
if (code) setTimeout(() => location.replace(location.href), 1000 * code.dataset.seconds);

try {
  const form = document.querySelector("form[data-ticks]");
  if (form) {
    // So that Reload and Back fetch the page, and do not offer to send a form again.
    history.replaceState(null, "", form.getAttribute("action"));
    const owner = form.dataset.ticks;
    const radios = [...form.querySelectorAll("input[type=radio]")];
    const kept = JSON.parse(sessionStorage.getItem("ticks"));
    if (kept && kept.owner === owner) {
      for (const radio of radios) {
        if (kept.ticks[radio.name] === radio.value) radio.checked = true;
      }
    }
    const keep = () => {
      const ticks = {};
      for (const radio of radios) {
        if (radio.checked) ticks[radio.name] = radio.value;
      }
      sessionStorage.setItem("ticks", JSON.stringify({ owner, ticks }));
    };
    form.addEventListener("change", keep);
    keep();
  } else if ("dropsTicks" in document.body.dataset) {
    sessionStorage.removeItem("ticks");
  }
} catch (error) {
  // The browser forbids storage.
}
