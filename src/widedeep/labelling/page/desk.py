"""What each person sees next, and what their steps mean."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import StringConstraints

from widedeep.errors import require
from widedeep.jobs.answer_log import Action, Entry, person
from widedeep.jobs.form import Card, criterion_labels, has_label
from widedeep.jobs.job import FILE, RUN, load_job
from widedeep.judges.prompting.templates import language_of
from widedeep.labelling.page.markup import pieces
from widedeep.records import Review
from widedeep.runs.folder import RunFolder

HELD_SECONDS = 300
"""For so long, an item that one person has open is given to no other."""
MOST_REASONS = 8

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
View = dict[str, Any]


@dataclass(frozen=True)
class Step:
    """What the page sends: what the person did with the card `key`, and which to `show` next."""

    id: Name
    name: Name
    review: bool = False
    key: str | None = None
    action: Literal["answer", "skip", "undo", "note"] | None = None
    answer: tuple[str, ...] = ()
    note: str | None = None
    show: str | None = None


class Desk:
    def __init__(self, folder: Path) -> None:
        self._file, self._version = folder / FILE, (0, 0)
        self._held: dict[str, tuple[str, float]] = {}
        self._catch_up()

    def take(self, step: Step) -> View:
        """Store the step, and then give the next view."""
        self._catch_up()
        if step.action and step.id not in self.job.log.entries:
            self.job.log.add([self._entry(step)])
            answers = self.job.answers
            if all(item_id in answers for item_id in self._due):
                self.job.recount()
            self._route()
        return self._review(step) if step.review else self._blind(step)

    def _catch_up(self) -> None:
        """With the sheets, settings and other pages of other processes."""
        stat = self._file.stat()
        if self._version != (version := (stat.st_mtime_ns, stat.st_size)):
            self.job, self._version = load_job(self._file.parent), version
            self._card_of = {card.id: card for card in self.job.cards.values()}
            self._sample = self.job.routed().ids("sample")
            self._evidence: object = "unknown"
        self.job.log.read()
        self._route()

    def _route(self) -> None:
        """Only the labels of a whole sample can change what is due."""
        answers, share = self.job.answers, self.job.overlap
        is_whole = self.job.goal.target and all(item_id in answers for item_id in self._sample)
        evidence = [answers[item_id] for item_id in self._sample] if is_whole else None
        if evidence == self._evidence:
            return
        due, sample = self.job.routed().for_people(), set(self._sample)
        # The sample comes first, so that those for everyone stay the same when the rest are added.
        ids = sorted(filter(due.__contains__, self._card_of), key=lambda id: id not in sample)
        self._for_everyone = {
            id for n, id in enumerate(ids) if (n + 1) * share // 1 > n * share // 1
        }
        self._due, self._evidence = ids, evidence

    def _entry(self, step: Step) -> Entry:
        require(step.key in self.job.cards and step.action, "This item is not from this job.")
        card, form = self.job.cards[str(step.key)], self.job.form
        label, criteria, action = None, dict[str, Any](), self._action(step, card)
        if action == "answer":
            is_whole = len(step.answer) == len(form.parts(card))
            require(is_whole and {*step.answer} <= {*form.answers(card)}, "That is no answer here.")
            label, criteria = form.label(card, step.answer)
        return Entry(card.id, action, step.name, label, criteria, step.note, id=step.id)

    def _action(self, step: Step, card: Card) -> Action:
        """A first skip brings the item back, a second is final, and none takes back an answer."""
        if step.action != "skip":
            return step.action or "note"
        if not (last := self.job.log.latest(person(step.name), card.id)):
            return "later"
        return "skip" if last.action == "later" else "note"

    def _open_for(self, who: str) -> list[str]:
        """What the person has yet to answer, with what they put off last."""
        log, answers = self.job.log, self.job.answers
        steps, seen = log.blind[who], log.seen[who]
        wanted = {
            id: None
            for id in self._due
            if id not in seen
            if id not in answers or id in self._for_everyone or not has_label(answers[id])
        }
        put_off = [
            id for id in steps if id in wanted and steps[id] and steps[id][-1].action == "later"
        ]
        return [*(id for id in wanted if not steps.get(id)), *put_off]

    def _blind(self, step: Step) -> View:
        who, log, now = person(step.name), self.job.log, time.monotonic()
        open_ids = self._open_for(who)
        held = {id for other, (id, until) in self._held.items() if other != who and until > now}
        free = (id for id in open_ids if id not in held or id in self._for_everyone)
        visited = [id for id, steps in log.blind[who].items() if steps]
        asked = self.job.cards.get(step.show or "")
        current, _ = self._held.pop(who, ("", 0))
        if step.action == "skip" or current not in open_ids:
            current = next(free, "")
        if asked and asked.id in open_ids and asked.id not in visited:  # Its answer was undone.
            current = asked.id
        self._held[who] = current, now + HELD_SECONDS

        shown = asked.id if asked and asked.id in visited else current
        done = len({*visited}.difference(open_ids))
        last = next(iter(log.trails[who][-1:]), "")
        return {
            "done": done,
            "total": done + len(open_ids),
            "undo": None if last in log.seen[who] else self._key(last),
            "can_review": self.job.has_verdicts,
            **self._around(shown, [*(id for id in visited if id != current), current], who),
        }

    def _review(self, step: Step) -> View:
        who, log = person(step.name), self.job.log
        differing = self._differing(who)
        # That an item is not listed gives its verdict away too.
        answered = (id for id in log.blind[who] if who in log.votes(id))
        if known := {*differing, *answered} - log.seen[who].keys():
            log.add(Entry(id, "seen", step.name) for id in sorted(known))
        left = [id for id in differing if not log.seen[who][id]]
        asked = self.job.cards.get(step.show or "")
        shown = asked.id if asked and asked.id in differing else next(iter(left), "")
        view = {"done": len(differing) - len(left), "total": len(differing), "can_review": True}
        view_of_card = self._around(shown, [*differing, ""], who)
        if shown:
            view_of_card["card"] |= self._verdict(self._card_of[shown], who)
        return view | view_of_card

    def _differing(self, who: str) -> dict[str, None]:
        """Where the judge differs from this person, or from others on items they won't get."""
        open_ids, differing = set(self._open_for(who)), dict[str, None]()
        for id, card in self._card_of.items():
            if id not in open_ids and card.case.decision is not None:
                label, criteria = self._blind_label(id, who)
                if label is not None and not card.case.matches(label, criteria):
                    differing[id] = None
        return differing

    def _blind_label(self, item_id: str, who: str) -> tuple[Any, dict[str, Any]]:
        if (last := self.job.log.latest(who, item_id)) and last.action == "answer":
            return last.label, last.criteria
        item = self.job.answers.get(item_id, self.job.case_of[item_id].item)
        return item.label, criterion_labels(item)

    def _key(self, item_id: str) -> str | None:
        return self._card_of[item_id].key if item_id else None

    def _around(self, shown: str, path: Sequence[str], who: str) -> View:
        """The card, with the way back and on. An empty id stands for the end."""
        at = path.index(shown)
        following = [self._key(id) or "" for id in path[at + 1 : at + 2]]
        return {
            "card": self._card(self._card_of[shown], who) if shown else None,
            "back": self._key(path[at - 1]) if at else None,
            "forward": following[0] if following else None,
        }

    def _card(self, card: Card, who: str) -> View:
        form, log, texts = self.job.form, self.job.log, card.texts
        corrections = [entry for entry in log.corrections.get(card.id, ()) if entry.person == who]
        last = corrections[-1] if corrections else log.latest(who, card.id)
        is_answered = last and last.action == "answer"
        return {
            "key": card.key,
            "kind": form.kind.name,
            "language": language_of(card.case.item),
            **{name: pieces(getattr(texts, name)) for name in ("system", "context", "reference")},
            "turns": [list(map(pieces, turn)) for turn in texts.turns],
            "contexts": list(map(pieces, texts.contexts)),
            "rubric": [{"name": name, "pieces": pieces(text)} for name, text in form.rubric(card)],
            "parts": form.parts(card),
            "answers": list(form.answers(card)),
            "given": form.words(card, last.label, last.criteria) if last and is_answered else None,
            "skipped": last.action if last and not is_answered else None,
            "note": log.notes.get(card.id, {}).get(who, ""),
            "seen": card.id in log.seen[who],
        }

    def _verdict(self, card: Card, who: str) -> View:
        form, last = self.job.form, self.job.log.latest(who, card.id)
        return {
            "judge": form.words(card, card.case.decision, card.case.criteria),
            "blind": form.words(card, *self._blind_label(card.id, who)),
            "is_yours": bool(last and last.action == "answer"),
            "reasons": [
                {"places": _places(review, card), "pieces": pieces(review.text)}
                for review in self._reasons.get(card.id, ())
            ],
        }

    @cached_property
    def _reasons(self) -> dict[str, list[Review]]:
        """Each item's written reviews in the judge's last layer."""
        folder, reasons = self.job.folder / RUN, defaultdict[str, list[Review]](list)
        for review in RunFolder.open(folder).stream_reviews() if folder.is_dir() else ():
            if review.ok and review.text.strip():
                reviews = [*reasons[review.pair_id], review]
                last = max(one.layer for one in reviews)
                reasons[review.pair_id] = [r for r in reviews if r.layer == last][:MOST_REASONS]
        return reasons


def _places(review: Review, card: Card) -> list[int]:
    """Where the responses that the review speaks of stand on the page, in the judge's order."""
    numbers = [n for n in (review.response, review.against) if n] or [1, 2]
    in_order = numbers if review.order == "ab" else numbers[::-1]
    return [card.order.index(number - 1) + 1 for number in in_order] if card.order[1:] else []
