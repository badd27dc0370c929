"""The messages that a WideDeep network sends, in one language."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from widedeep.errors import require
from widedeep.judges.parsing.readouts import Opinion, Readout
from widedeep.judges.prompting.templates import Language, Templates, grading_templates, show_item
from widedeep.judges.roles import Role, read_roles, whole_lines
from widedeep.judges.session import Unreadable
from widedeep.models.messages import Message, Reply
from widedeep.records import GradeScale, Item, Pair

Variant = Literal["", "brief", "choice"]
"""The subfolder of prompts/widedeep that words the neurons' requests."""
Standard = Literal["own_roles", "rubric", "reference", None]
"""What the user holds the responses against, if anything."""

_EXAMPLE_KEYS = "pair, roles, reasons, scores"


class Peer(NamedTuple):
    """A neuron of the layer before, with its opinions put in the reader's order."""

    number: int
    role: Role | None
    opinions: tuple[Opinion, Opinion]

    @property
    def texts(self) -> list[str]:
        return [opinion.text for opinion in self.opinions]

    @property
    def percent(self) -> list[int]:
        """Its probabilities, averaged over both orders."""
        chances = [opinion.probabilities or () for opinion in self.opinions]
        return [round(50 * (one + other)) for one, other in zip(*chances, strict=True)]


class Grader(NamedTuple):
    """A neuron of the layer before, in a network that grades one response."""

    number: int
    role: Role | None
    text: str
    grade: float

    @property
    def texts(self) -> list[str]:
        return [self.text]


@dataclass(frozen=True)
class NetworkPrompts:
    templates: Templates
    language: Language
    readout: Readout
    most_roles: int
    variant: Variant
    begins_reply: bool
    """Whether a neuron's own part is the start of its reply, which the model then finishes."""
    scale: GradeScale

    def roles(self, pair: str) -> str:
        return self._render("roles", pair=pair, most=self.most_roles)

    def read_roles(self, reply: Reply) -> list[Role]:
        """A user's own prompt must get each role as "name: description"."""
        is_ours = not self.templates.is_replaced("roles", self.language)
        if not (roles := read_roles(whole_lines(reply), phrases=is_ours)):
            raise Unreadable
        return roles

    def layer(
        self, pair: str, peers: Sequence[Peer | Grader] = (), texts: Sequence[str] = ()
    ) -> str:
        """The prefix that a layer's neurons share. `texts` are those that `pair` quotes."""
        reviews = [text for peer in peers for text in peer.texts]
        mark = self._layer_templates.mark([*texts, *reviews]) if peers else ""
        return self._render_part("layer", pair=pair, peers=peers, mark=mark)

    def neuron(
        self,
        prefix: str,
        role: Role | None,
        number: int = 1,
        layer: int = 1,
        standard: Standard = None,
    ) -> tuple[Message, ...]:
        neuron_text = self._render_part(
            "neuron", role=role, number=number, layer=layer, standard=standard
        )
        if self.begins_reply:
            return Message("user", prefix), Message("assistant", f"{neuron_text} ")
        return (Message("user", f"{prefix}\n\n{neuron_text}"),)

    @cached_property
    def fixed_roles(self) -> list[Role]:
        roles = read_roles(self._render("fixed_roles"))
        require(roles, f"fixed_roles.{self.language}.j2 must list lines of `1. name: description`.")
        return roles

    @cached_property
    def roles_reminder(self) -> str:
        return self._render("reminder", wanted="roles")

    @cached_property
    def review_reminder(self) -> str:
        # Token probabilities are deterministic: asking again would only buy the same answer.
        return "" if self.readout == "logprobs" else self._render("reminder", wanted=self.readout)

    @cached_property
    def roles_examples(self) -> tuple[Message, ...]:
        return self.templates.examples(
            self.language,
            _EXAMPLE_KEYS,
            lambda example: (self.roles(self._shown(example)), example["roles"]),
        )

    @cached_property
    def review_examples(self) -> tuple[Message, ...]:
        return self.templates.examples(self.language, _EXAMPLE_KEYS, self._worked_review)

    @property
    def _layer_templates(self) -> Templates:
        return self.templates

    def _shown(self, example: Any) -> str:
        return self.templates.show(Pair(*example["pair"]), self.language)

    def _worked_review(self, example: Any) -> tuple[str, str]:
        role = next(iter(read_roles(example["roles"])), None)
        prompt, *begun = (m.content for m in self.neuron(self.layer(self._shown(example)), role))
        return prompt, "".join([*begun, self._model_review(example["reasons"], *example["scores"])])

    def _model_review(self, reasons: str, first: int, second: int) -> str:
        if self.readout == "logprobs":
            return "1" if first > second else "2"
        if self.readout == "json":
            fields = {"reasons": reasons, "score_1": first, "score_2": second}
            return json.dumps(fields, ensure_ascii=False)
        return f"{reasons}\nScore of Assistant 1: {first}\nScore of Assistant 2: {second}"

    def _render_part(self, name: str, **values: Any) -> str:
        if self.variant == "choice":
            return self._render(f"choice_{name}", begins_reply=self.begins_reply, **values)
        return self._render(name, readout=self.readout, **values)

    def _render(self, name: str, **values: Any) -> str:
        return self.templates.render(name, self.language, **values)


class GradingPrompts(NetworkPrompts):
    """The same roles, for neurons that grade one response."""

    @property
    def _layer_templates(self) -> Templates:
        return grading_templates()

    @cached_property
    def review_reminder(self) -> str:
        return "" if self.readout == "logprobs" else self._render_part("reminder")

    @cached_property
    def review_examples(self) -> tuple[Message, ...]:
        return self._layer_templates.examples(
            self.language, "texts, digit and reply", self._worked_review, scale=self.scale
        )

    def _worked_review(self, example: Any) -> tuple[str, str]:
        question, response = example["texts"]
        prefix = self.layer(show_item(Item(question, (response,)), 1, self.language))
        prompt, *begun = (message.content for message in self.neuron(prefix, None))
        reply = example["digit" if self.readout == "logprobs" else "reply"]
        return prompt, "".join([*begun, str(reply)])

    def _render_part(self, name: str, **values: Any) -> str:
        return self._layer_templates.render(
            name,
            self.language,
            scale=self.scale,
            one_token=self.readout == "logprobs",
            begins_reply=self.begins_reply,
            brief=self.variant == "brief",
            **values,
        )
