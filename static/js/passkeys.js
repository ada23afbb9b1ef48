// One passkey touch for each approving form. Only a reviewer with a passkey has the field.
const signed = new WeakSet();
const asking = new WeakSet();

async function touch(form) {
  const body = new FormData(form);
  const reply = await fetch(`/scopes/${form.dataset.signs}/passkey/`, { method: "POST", body });
  // The form goes without a touch, so that its own page explains the refusal.
  if (reply.status !== 200 || reply.redirected) return "";
  const { ticket, publicKey } = await reply.json();
  const credential = await navigator.credentials.get({
    publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(publicKey),
  });
  const { rawId, response } = credential.toJSON();
  return JSON.stringify({
    ticket,
    credentialId: rawId,
    authenticatorData: response.authenticatorData,
    clientData: response.clientDataJSON,
    signature: response.signature,
  });
}

async function signFirst(event) {
  const { target: form, submitter } = event;
  const field = form.matches("[data-signs]") && form.elements.passkey;
  const approving = submitter?.name !== "decision" || submitter.value === "approve";
  if (!field || !approving || signed.has(form)) return;
  event.preventDefault();
  event.stopPropagation();
  if (asking.has(form) || form.hasAttribute("data-sent")) return;
  asking.add(form);
  const problem = form.querySelector("[data-passkey-problem]");
  problem.hidden = true;
  try {
    field.value = await touch(form);
    signed.add(form);
    form.requestSubmit(submitter);
  } catch (error) {
    problem.textContent =
      error.name === "NotAllowedError"
        ? "Your passkey did not sign, so nothing was approved. Try again."
        : `Nothing was approved: your passkey could not be used (${error.message})`;
    problem.hidden = false;
  } finally {
    signed.delete(form);
    asking.delete(form);
  }
}

document.addEventListener("submit", signFirst, { capture: true });
