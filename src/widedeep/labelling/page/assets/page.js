// Shows the view that the server sends, and sends back the person's steps. It decides nothing.

const $ = (selector) => document.querySelector(selector);
const [main, noteBox, dialog] = [$("main"), $("#note"), $("dialog")];
const KEY_OF = { pass: "p", fail: "f", tie: "t", 10: "0" };
const OTHER_KEYS = { pass: "1", fail: "0", tie: "0" };
const RETRY_MS = 1000, PATIENCE_MS = 10000, POLL_MS = 5000, SECOND_DIGIT_MS = 350;

let language = localStorage.language ?? (navigator.language.startsWith("zh") ? "zh" : "en");
let words = WORDS[language];
let labeller = sessionStorage.labeller ?? localStorage.labeller;
let view = null, reviewing = false, busy = false, unfolded = false, plain = false;
let chosen = [], cursor = 0, lastStep = "", typedOne = null;

function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = Object.assign(document.createElement(name), properties);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function button(text, key, action, tag = "button") {
  const hint = key && h("kbd", { ariaHidden: "true" }, key);
  return h(tag, { type: "button", onclick: action, disabled: !action }, hint, text);
}

// Steps

// A step is kept, and sent again under its id, until the server says that it is on disk.
async function send(step, outcome = "") {
  if (busy) return;
  busy = true;
  clearTimeout(typedOne);
  typedOne = null;
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const note = view?.card && noteBox.value !== view.card.note ? noteBox.value : undefined;
  step = { id, name: labeller, review: reviewing, key: view?.card?.key, note, ...step };
  if (step.note !== undefined) step.action ??= "note";
  sessionStorage.pending = JSON.stringify(step);
  let reply;
  while (!(reply = await post(step))) {
    complain(words.offline);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  if (reply.status !== 403) delete sessionStorage.pending;
  busy = false;
  complain(reply.error);
  if (reply.error) return !view && step.action && send({}); // It may have been another job's.
  if (step.note !== undefined) delete sessionStorage[`note ${step.key}`];
  lastStep = outcome;
  reviewing = step.review;
  accept(reply.view);
}

async function post(step) {
  try {
    const response = await fetch(`step${location.search}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(step),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.ok) return { view: await response.json() };
    return response.status < 500 && { status: response.status, error: await response.text() };
  } catch {
    return false;
  }
}

function complain(message) {
  Object.assign($("#trouble"), { textContent: message ?? "", hidden: !message });
}

function accept(next) {
  const isNew = !view || next.card?.key !== view.card?.key;
  if (isNew || String(next.card?.given) !== String(view.card?.given)) {
    [chosen, cursor] = [next.card?.parts.map((_, at) => next.card.given?.[at]) ?? [], 0];
  }
  view = next;
  noteBox.value = sessionStorage[`note ${view.card?.key}`] ?? view.card?.note ?? "";
  draw();
  if (!isNew) return;
  main.scrollTop = 0;
  main.focus();
  main.animate({ opacity: [0.35, 1] }, 120);
}

function choose(part, word) {
  if (busy) return;
  const wasWhole = chosen.every(Boolean);
  chosen[part] = word;
  if (chosen.every(Boolean) && (!wasWhole || part === chosen.length - 1)) submit();
  else cursor = wasWhole ? part + 1 : chosen.findIndex((given) => !given);
  drawAnswers();
}

// Someone who types "10" means ten, and not a 1 here and a 10 on the next item.
function type(word) {
  const followsOne = typedOne !== null;
  clearTimeout(typedOne);
  typedOne = null;
  if (followsOne && word !== "10") choose(cursor, "1");
  if (busy || word !== "1" || !view.card.answers.includes("10")) return choose(cursor, word);
  typedOne = setTimeout(() => {
    typedOne = null;
    choose(cursor, "1");
  }, SECOND_DIGIT_MS);
}

function submit() {
  if (chosen.every(Boolean) && String(chosen) !== String(view.card.given)) {
    send({ action: "answer", answer: chosen }, words.saved(chosen.map(inWords).join(", ")));
  } else if (reviewing || view.card.given) {
    send({ action: "note" });
  }
}

// What can be done now, by key. Buttons and keys share it.
function moves() {
  const go = (show) => show !== null && (() => send({ show }));
  const undo = { action: "undo", key: view.undo, show: view.undo, note: undefined };
  const isOpen = view.card && !reviewing && !view.card.given;
  return {
    u: view.undo && (() => send(undo, words.undone)),
    arrowleft: go(view.back),
    arrowright: go(view.forward),
    s: isOpen && (() => send({ action: "skip" }, words.skipped)),
    enter: view.card && (reviewing || view.card.given) && submit,
    backspace: view.card && (() => { cursor = Math.max(0, cursor - 1); drawAnswers(); }),
    n: view.card && (() => noteBox.focus()),
    r: view.can_review && (reviewing ? () => send({ review: false }) : askForReview),
    e: () => { unfolded = !unfolded; draw(); },
    m: () => { plain = !plain; draw(); },
    l: switchLanguage,
    "?": showKeys,
  };
}

function switchLanguage() {
  localStorage.language = language = language === "en" ? "zh" : "en";
  [words, lastStep] = [WORDS[language], ""];
  draw();
}

const keyOf = (word) => KEY_OF[word] ?? (word.length === 1 ? word : "");

function inWords(word) {
  return words[word] ?? (view.card.turns.at(-1).length > 2 ? words.response(word) : word);
}

// Dialogs

function ask(title, content, yes, action) {
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    action?.();
  };
  const no = action && labeller && button(words.cancel, "", () => dialog.close());
  const buttons = h("nav", {}, h("button.main", {}, yes), no);
  dialog.replaceChildren(h("form", { onsubmit }, h("h2", {}, title), content, buttons));
  dialog.showModal();
}

function askForName() {
  const settings = { required: true, maxLength: 60, pattern: ".*\\S.*", ariaLabel: words.name };
  const input = h("input", { ...settings, value: labeller ?? "" });
  ask(words.name, [h("p", {}, words.nameHelp), input], words.start, () => {
    localStorage.labeller = sessionStorage.labeller = labeller = input.value.trim();
    view = null;
    send({ review: false });
  });
}

function askForReview() {
  ask(words.reviewTitle, h("p", {}, words.reviewHelp), words.review, () => send({ review: true }));
}

function showKeys() {
  const rows = words.keys.flatMap(([keys, meaning]) => [
    h("dt", {}, keys.split(" ").map((key) => (key === "…" ? key : h("kbd", {}, key)))),
    h("dd", {}, meaning),
  ]);
  ask(words.help, h("dl", {}, rows), words.close);
}

// The item

function prose(pieces) {
  const shown = pieces.map(({ tool, text, html }) => {
    if (tool) return h(`div.tool.${tool}`, {}, h("h3", {}, words[tool]), folded(h("pre", {}, text)));
    // The server's renderer escapes all HTML, and makes no links or images.
    return plain ? h("div.plain", {}, text) : h("div", { innerHTML: html });
  });
  const empty = !shown.length && h("p.muted", {}, words.empty);
  return h("div.prose", { lang: view.card.language }, shown, empty);
}

const folded = (...content) => h("div.fold", {}, h("div.folded", {}, ...content));
const block = (tag, title, ...content) => h(`section.${tag}`, {}, h("h2", {}, title), ...content);

function material(name, pieces = view.card[name]) {
  return pieces?.length > 0 && block(name, words[name], folded(prose(pieces)));
}

function responses(sides, isLast) {
  const alone = isLast ? words.response() : words.assistant;
  return h("div.responses", {}, sides.map((pieces, at) => block(
    isLast ? "response" : "reply",
    sides.length > 1 ? words.response(at + 1) : alone,
    isLast && material("context", view.card.contexts[at] ?? []),
    prose(pieces),
  )));
}

function itemShown(card) {
  const [question, ...sides] = card.turns.at(-1);
  const earlier = card.turns.slice(0, -1).flatMap(([asked, ...replies]) => [
    asked.length > 0 && block("asked", words.user, prose(asked)),
    responses(replies, false),
  ]);
  const rubric = card.parts[0] ? [] : card.rubric.flatMap(({ pieces }) => pieces);
  const status = card.seen ? words.seen : card.given ? words.answered : card.skipped === "later" && words.later;
  const history = earlier.length > 0 && block("earlier", words.earlier, folded(h("div", {}, earlier)));
  const background = [material("system"), material("context"), history].filter(Boolean);
  const layout = sides.length > 1 ? "above" : background.length ? "beside" : "alone";
  return h(`div.${layout}`, {},
    !reviewing && status && h("p.status", {}, status),
    reviewing && verdictShown(card),
    material("rubric", rubric),
    h("div.background", {}, background),
    h("div.subject", {},
      question.length > 0 && block("question", words.question, folded(prose(question))),
      material("reference"),
      responses(sides, true)));
}

function verdictShown(card) {
  const opinion = (title, given) => given && h("div", {}, h("h2", {}, title), given.map((word, at) => {
    const differs = card.judge[at] !== card.blind[at];
    return h("p", {}, card.parts[at] && `${card.parts[at]}: `, h(differs ? "b" : "span", {}, inWords(word ?? "–")));
  }));
  const isCorrected = card.given && String(card.given) !== String(card.blind);
  const reasons = card.reasons.map(({ places, pieces }) => h("div.reason", {},
    places.length > 0 && h("h3", {}, words.about(places)), prose(pieces)));
  return h("section.verdict", {},
    h("div.opinions", {},
      opinion(card.is_yours ? words.you : words.others, card.blind),
      opinion(words.judge, card.judge),
      isCorrected && opinion(words.corrected, card.given)),
    h("div", {}, h("h2", {}, words.reasons), reasons.length ? folded(reasons) : h("p.muted", {}, words.noReasons)));
}

function endShown() {
  const [title, help] = reviewing ? [view.total ? words.reviewed : words.agreed, words.finishedHelp]
    : view.done < view.total ? [words.waiting, words.waitingHelp]
    : [view.total ? words.finished : words.nothingOpen, words.finishedHelp];
  const next = moves().r && button(reviewing ? words.blind : words.review, "R", moves().r, "button.main");
  return h("div.end", {}, h("h1", {}, title), h("p", {}, help), next);
}

// Only what is much longer than its box is folded. A question keeps its end in sight.
function fitFolds() {
  for (const fold of [...main.querySelectorAll(".fold")].reverse()) {
    const content = fold.firstChild;
    fold.classList.add("shut");
    const isLong = content.scrollHeight > content.clientHeight * 1.4;
    fold.classList.toggle("shut", isLong && !unfolded);
    if (!isLong) continue;
    const toggle = button(unfolded ? words.less : words.more, "E", () => {
      toggle.lastChild.data = fold.classList.toggle("shut") ? words.more : words.less;
    }, "button.quiet");
    fold.append(toggle);
    const end = fold.parentNode.matches(".question") && content.querySelector(".prose > :last-child > p + p:last-child");
    if (end && end.textContent.length < 400) fold.append(h("div.prose.tail", {}, end.cloneNode(true)));
  }
}

// The page

function drawAnswers() {
  const card = view.card;
  $("#answers").className = card ? `${card.kind} ${card.parts[1] ? "several" : ""}` : "";
  $("#answers").replaceChildren(...(card?.parts ?? []).map((part, at) => {
    const choices = card.answers.map((word) => {
      const isOwnKey = card.kind === "rating" && keyOf(word) === word;
      const choice = button(inWords(word), !isOwnKey && keyOf(word).toUpperCase(), () => choose(at, word));
      return Object.assign(choice, { value: word, ariaPressed: String(chosen[at] === word) });
    });
    const title = part || words.ask[card.kind];
    const hint = card.kind === "rating" && !part && h("small", {}, words.best(card.answers.at(-1)));
    return h(at === cursor ? "div.part.current" : "div.part", { role: "group", ariaLabel: title },
      h("strong", {}, title, hint), h("div.choices", {}, choices));
  }));
  const guideline = ({ pieces }, at) => h(at === cursor ? "div" : "div.away", {}, prose(pieces));
  if (card?.parts[0]) $("#answers").append(h("div.guideline", {}, card.rubric.map(guideline)));
  $(".part.current")?.scrollIntoView({ block: "nearest" });

  const can = moves(), isChanged = chosen.every(Boolean) && String(chosen) !== String(card?.given);
  $("#moves").replaceChildren(...[
    h("span.muted", { role: "status" }, lastStep),
    !reviewing && button(words.undo, "U", can.u, "button.quiet"),
    button(words.back, "←", can.arrowleft, "button.quiet"),
    can.arrowright && button(words.forward, "→", can.arrowright, "button.quiet"),
    can.s && button(words.skip, "S", can.s, "button.quiet"),
    can.enter && button(isChanged ? words.save : words.keep, "↵", can.enter, "button.main"),
  ].filter(Boolean));
}

function draw() {
  const can = moves();
  document.documentElement.lang = language;
  document.body.className = reviewing ? "reviewing" : "";
  $("#mode").textContent = reviewing ? words.reviewing : words.labelling;
  $("#count").textContent = words.count(view.done, view.total);
  document.title = `${$("#mode").textContent} ${$("#count").textContent}`;
  Object.assign($("progress"), { max: view.total || 1, value: view.done, ariaLabel: document.title });
  $("#tools").replaceChildren(...[
    can.r && button(reviewing ? words.blind : words.review, "R", can.r, "button.quiet"),
    button(words.otherLanguage, "L", can.l, "button.quiet"),
    button(words.help, "?", showKeys, "button.quiet.keys"),
    button(labeller, "", askForName, "button.quiet.person"),
  ].filter(Boolean));
  main.replaceChildren(view.card ? itemShown(view.card) : endShown());
  Object.assign(noteBox, { placeholder: words.note, ariaLabel: words.note, hidden: !view.card });
  $("footer").hidden = false;
  drawAnswers();
  fitFolds();
}

document.addEventListener("keydown", (event) => {
  // An input method uses letters, digits and Enter to pick its characters.
  if (event.isComposing || event.keyCode === 229 || dialog.open || !view) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.normalize("NFKC").toLowerCase();
  if (event.target === noteBox) {
    if (key !== "escape" && (key !== "enter" || event.shiftKey)) return;
    event.preventDefault();
    main.focus();
    // On an open item, the note is saved with the next step. A key would be lost behind a request.
    if (view.card.given && noteBox.value !== view.card.note) send({ show: view.card.key }, words.noted);
    return;
  }
  if (key === "enter" && event.target.matches("button")) return;
  const word = view.card?.answers.find((word) => key === keyOf(word) || key === OTHER_KEYS[word]);
  const action = word ? () => type(word) : moves()[key];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action(); // A key that is held down would answer items unread.
});

noteBox.addEventListener("input", () => (sessionStorage[`note ${view.card.key}`] = noteBox.value));
dialog.addEventListener("close", () => (labeller ? main.focus() : askForName()));

// Another tab, or another person, may have moved on in the meantime.
const isIdle = () => view && !reviewing && !dialog.open && !view.card?.given && !noteBox.value;
document.addEventListener("visibilitychange", () => !document.hidden && isIdle() && send({}));
setInterval(() => isIdle() && !view.card && send({}), POLL_MS);

document.documentElement.lang = language;
const pending = JSON.parse(sessionStorage.pending ?? "{}");
if (labeller) send(pending.action ? pending : {});
else askForName();
