// Keeps a certificate's page current. A verdict is shown only while the server has just confirmed it.
import { call, showError, whenKeyGiven } from "./api.js";
import { ownPolicy, sections } from "./certificate-sections.js";
import { byId } from "./dom.js";

const RECHECK_MS = 30_000;
const TIMEOUT_MS = 10_000;
const id = location.pathname.split("/").at(-1);

let shown = null; // what is on the page, as JSON
let checkedAt = 0;
let expiresAt = Infinity;
let pending = null;

function withdraw(words) {
  shown = null;
  byId("certificate").replaceChildren();
  byId("checked").textContent = words;
}

async function standing(signal) {
  const certificate = await call(`v1/certificates/${id}`, undefined, signal);
  // The steps and the policy of the command on the page, so that the two agree.
  const asked = { envelope: certificate.envelope, policy: ownPolicy(certificate) };
  const [{ valid, summary, preconditions, max_carryover }, { keys }, monitoring] = await Promise.all([
    call("v1/verifications", asked, signal),
    call("v1/keys", undefined, signal),
    call(`v1/certificates/${id}/observations?limit=1`, undefined, signal),
  ]);
  // The command goes by this machine's clock too.
  if (certificate.status === "active" && Date.now() >= Date.parse(certificate.expires_at)) {
    certificate.status = "expired";
  }
  if (valid) Object.assign(certificate, { preconditions, max_carryover });
  return { certificate, keys, monitoring, failure: valid ? null : summary };
}

async function check() {
  pending?.abort();
  const mine = (pending = new AbortController());
  const timer = setTimeout(() => mine.abort(), TIMEOUT_MS);
  const started = Date.now();
  try {
    const found = await standing(mine.signal);
    if (pending !== mine) return;
    // Drawing it again would lose the reader's selection and focus.
    if (shown !== JSON.stringify(found)) byId("certificate").replaceChildren(...sections(found));
    shown = JSON.stringify(found);
    expiresAt = found.certificate.status === "active" ? Date.parse(found.certificate.expires_at) : Infinity;
    const time = new Date(started).toISOString().slice(0, 19).replace("T", " ");
    byId("checked").textContent = `Checked with the server at ${time} UTC, and again every 30 seconds.`;
    showError(null);
  } catch (error) {
    if (pending !== mine) return;
    withdraw("No verdict is shown, as the certificate could not be checked.");
    showError(error);
  } finally {
    clearTimeout(timer);
    if (pending === mine) [pending, checkedAt] = [null, started];
  }
}

// This compares clocks and sets no timer for the expiry, as timers stop while a machine sleeps.
function watch() {
  const age = Math.abs(Date.now() - checkedAt);
  const stale = shown !== null && (age > RECHECK_MS + TIMEOUT_MS || Date.now() >= expiresAt);
  if (stale) withdraw("Checking…");
  const wantsKey = !byId("key").hidden;
  if (stale || (age > RECHECK_MS && !pending && !wantsKey && !document.hidden)) check();
}

// A browser may keep the whole page to show on Back, so nothing is left on it.
addEventListener("pagehide", () => {
  pending?.abort();
  pending = null;
  withdraw("Checking…");
});
addEventListener("pageshow", check);
addEventListener("beforeprint", watch);
document.addEventListener("visibilitychange", watch);
setInterval(watch, 1000);
whenKeyGiven(check);
