"""From a command line to one resolved config for each cell, through Hydra."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import initialize
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from hydra.types import RunMode
from omegaconf import DictConfig, ListConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from widedeep.config.building import GIVEN, Given
from widedeep.config.options import WIRING, keys_not_taken, keys_taken
from widedeep.config.overrides import grid, parse
from widedeep.errors import InputError, require, suggest
from widedeep.files import BUNDLED
from widedeep.formats import listed
from widedeep.models.secrets import redact, secrets_in

_NOISE = re.compile(r"See https://hydra|object_type|reference_type|To append to your config")

_folders: ContextVar[tuple[Path, ...]] = ContextVar("folders", default=())
"""Empty outside `_config_loader`, so that the plugin adds nothing to a user's own Hydra app."""

log = logging.getLogger(__name__)


class Composition:
    """A command line, as a line of overrides for each cell.

    Hydra takes a tenth of a second to compose a config. So it composes each choice of groups
    once, and a cell's values are set on a copy. `given` has the user's own objects by group and
    name, which words such as `judge=NAME` choose as they choose a file.

    A key that only some of a sweep's options take is set for those, and the others run without it.
    """

    def __init__(
        self,
        words: Sequence[str],
        multirun: bool = False,
        config_dir: Path | None = None,
        given: Given | None = None,
    ) -> None:
        self.loader = _config_loader(config_dir)
        self.given = given or {}
        self._secrets = secrets_in(list(words))
        self._parsed: dict[str, Override] = {}
        self._composed: dict[tuple[str, ...], DictConfig] = {}
        self._is_group: dict[str, bool] = {}
        self._in_use: dict[str, bool] = {}
        self._unresolved: dict[tuple[str, ...], tuple[DictConfig, dict[str, str | None]]] = {}
        """Each line's config, from when its keys are compared until it is resolved."""
        with _explained(self._secrets):
            typed = [self._parse(word) for word in words]
            # Which arm an override belongs to is not known yet, so this holds single values only.
            single = [str(o.input_line) for o in typed if not o.is_sweep_override()]
            self.master = self._with_values(self._compose(single), single)
            """The config that launches the cells."""
            hydra = self.master.hydra
            self.is_sweep = multirun or hydra.mode == RunMode.MULTIRUN or bool(self.master.arms)
            self._typed = [override for override in typed if not override.is_hydra_override()]
            self.lines = self._fitted_lines()
        for override in typed:
            require(
                self.is_sweep or not override.is_sweep_override(),
                f"{override.key_or_group} has several values. Add -m to sweep over them, or put "
                "quotes inside the shell's quotes if the commas are part of one value.",
            )

    @property
    def experiment(self) -> str | None:
        return cast(str | None, self.master.hydra.runtime.choices.get("experiments"))

    @property
    def launcher(self) -> str:
        return str(self.master.hydra.runtime.choices["hydra/launcher"])

    @property
    def variables(self) -> list[str]:
        """The names of the environment variables that the words or the files refer to."""
        return sorted(set(re.findall(r"oc\.env:\s*(\w+)", self._all_text())))

    def resolve(self, line: Sequence[str]) -> tuple[dict[str, Any], dict[str, str | None]]:
        """A cell's values, and the option of each config group."""
        with _explained(self._secrets):
            at_hand = self._unresolved.pop(tuple(line), None)
            config, choices = at_hand or self._config(line)
            if choices.get("llm", "a config without that group") is None:
                return self.resolve([*line, f"llm={_default_llm(config)}"])
            for key in self._keys_of_others(config):
                if not any(self._sets(word, key) for word in line):  # So a file has set it.
                    part, _, name = key.rpartition(".")
                    with open_dict(config):
                        del OmegaConf.select(config, part)[name]
            values = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return cast(dict[str, Any], values), choices

    def mentions(self, text: str) -> bool:
        """Whether the words or the files spell out this text, and do not just refer to it."""
        return text in self._all_text()

    def _all_text(self) -> str:
        return repr([self.master, self._composed, list(self._parsed)])

    def _crossed(self, typed: list[Override]) -> list[list[str]]:
        """Every combination of the experiment's values, an arm's and the typed ones."""
        params = [f"{k}={v}" for k, v in (self.master.hydra.sweeper.params or {}).items()]
        common = [override for override in typed if override.key_or_group != "arm"]
        return [
            line
            for arm in self._arms(typed)
            for line in grid([*map(self._parse, [*params, *arm]), *common])
        ]

    def _fitted_lines(self) -> list[list[str]]:
        """Without the words that are meant for other options. Lines that are then equal are one."""
        lines = []
        left_out: dict[str, dict[str, None]] = {}
        for line in self._crossed(self._typed):
            config, _ = self._unresolved[tuple(line)] = self._config(line)
            keys = self._keys_of_others(config)
            lines.append(tuple(w for w in line if not any(self._sets(w, key) for key in keys)))
            for key in keys:
                part = key.rpartition(".")[0]
                option = next((word for word in line if word.startswith(f"{part}=")), part)
                left_out.setdefault(option, {})[key] = None
        for option, lacking in left_out.items():
            log.warning("%s runs without %s, which it does not take.", option, listed(lacking))
        return list(map(list, dict.fromkeys(lines)))

    def _keys_of_others(self, config: DictConfig) -> list[str]:
        """Any further key that a cell does not take is a mistake, which the builder names."""
        return [key for key in keys_not_taken(config, self.given) if self._is_in_use(key)]

    def _is_in_use(self, key: str) -> bool:
        """By any cell. Unless the key was typed, those of the experiment as written count too."""
        if key not in self._in_use:
            lines = self._crossed(self._typed)
            experiment = [o for o in self._typed if o.key_or_group == "experiments"]
            if experiment and not any(self._sets(str(o.input_line), key) for o in self._typed):
                lines = [*self._crossed(experiment), *lines]
            configs = (self._config(line)[0] for line in lines)
            self._in_use[key] = any(key in keys_taken(config, self.given) for config in configs)
        return self._in_use[key]

    def _sets(self, word: str, key: str) -> bool:
        """Whether the word sets this key, or one under it."""
        return f"{self._parse(word).key_or_group}.".startswith(f"{key}.")

    def _config(self, line: Sequence[str]) -> tuple[DictConfig, dict[str, str | None]]:
        composed = self._compose([*line, *self.master.hydra.overrides.hydra])
        choices = {**composed.hydra.runtime.choices, **self._added_choices(line)}
        root = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        return self._with_values(root, line), choices

    def _added_choices(self, line: Sequence[str]) -> dict[str, str]:
        chosen = [(o.key_or_group, str(o.value())) for o in map(self._parse, line)]
        return dict(choice for choice in chosen if choice in self.given)

    def _arms(self, typed: list[Override]) -> list[list[str]]:
        """The overrides of each arm that is asked for. A sweep without arms has a single one."""
        arms = self.master.arms or {}
        chosen = [override for override in typed if override.key_or_group == "arm"]
        names = [word.partition("=")[2] for (word,) in grid(chosen)] if chosen else list(arms)
        for name in names:
            require(arms, "arm= chooses among an experiment's arms, and this one has none.")
            require(name in arms, f"There is no arm '{name}'. {suggest(name, arms)}")
        return [[f"arm={name}", *_overrides_of(arms[name])] for name in names] or [[]]

    def _parse(self, word: str) -> Override:
        if word not in self._parsed:
            self._parsed[word] = parse(word, self.loader)
        return self._parsed[word]

    def _sets_value(self, override: Override) -> bool:
        if (key := override.key_or_group) not in self._is_group:
            # Not just any folder of that name: a user's models/ does not make `models` a group.
            self._is_group[key] = any(
                source.is_group(key) and source.list(key, ObjectType.CONFIG)
                for source in self.loader.get_sources()
                if source.provider != "hydra"
            )
        return not (self._is_group[key] or override.is_hydra_override() or override.is_delete())

    def _compose(self, line: Sequence[str]) -> DictConfig:
        added = self._added_choices(line)
        overrides = [o for o in map(self._parse, line) if o.key_or_group not in added]
        groups = [str(o.input_line) for o in overrides if not self._sets_value(o)]
        if (key := tuple(groups)) not in self._composed:
            self._composed[key] = self.loader.load_configuration(
                "config", groups, RunMode.RUN, from_shell=False
            )
        return self._composed[key]

    def _with_values(self, composed: DictConfig, line: Sequence[str]) -> DictConfig:
        config, added = deepcopy(composed), self._added_choices(line)
        for key, name in sorted(added.items()):
            OmegaConf.update(config, key, {GIVEN: [key, name]}, merge=False, force_add=True)
        values = [
            o for o in map(self._parse, line) if self._sets_value(o) and o.key_or_group not in added
        ]
        # A wiring is chosen before its own keys are set, as the option of a group is.
        for override in (o for o in values if o.key_or_group == WIRING):
            OmegaConf.update(config, WIRING, override.value(), force_add=True)
        self._load_wiring(config)
        for override in (o for o in values if o.key_or_group != WIRING):
            OmegaConf.update(config, override.key_or_group, override.value(), force_add=True)
        return config

    def _load_wiring(self, config: DictConfig) -> None:
        """`judge.wiring=NAME` may name a user's conf/judge/wiring/NAME.yaml."""
        if isinstance(name := OmegaConf.select(config, WIRING), str):
            file = f"judge/wiring/{name}.yaml"
            for source in [s for s in self.loader.get_sources() if s.is_config(file)][:1]:
                config.judge.wiring = source.load_config(file).config


class _Folders(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        for folder in _folders.get():
            search_path.append("main", f"file://{folder}")


def _config_loader(config_dir: Path | None) -> ConfigLoader:
    """It looks in the user's `conf/` and `experiments/` before ours."""
    require(config_dir is None or config_dir.is_dir(), f"{config_dir} is not a folder.")
    homes = [*([config_dir.resolve()] if config_dir else []), Path.cwd(), BUNDLED]
    confs = [home / "conf" for home in homes if not _is_foreign_config(home / "conf")]
    Plugins.instance().register(_Folders)
    users_app = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    token = _folders.set(tuple(filter(Path.is_dir, [*confs, *homes])))
    try:
        with initialize(job_name="widedeep", version_base="1.3"):
            return GlobalHydra.instance().config_loader()
    finally:
        _folders.reset(token)
        GlobalHydra.instance().hydra = users_app


def _overrides_of(arm: object) -> list[str]:
    """An arm is a line of words, or a list if a value holds a space."""
    return list(map(str, arm)) if isinstance(arm, ListConfig) else str(arm).split()


def _is_foreign_config(conf: Path) -> bool:
    primary = conf / "config.yaml"
    return primary.is_file() and b"widedeep" not in primary.read_bytes()


def _default_llm(config: DictConfig) -> str:
    """Only a command that names no model, and needs just one, gets the starter."""
    plain = cast(dict[str, Any], OmegaConf.to_container(config))
    judge = plain["judge"]
    judge_has_models = "models" in judge or not isinstance(judge.get("llm", ""), str)
    return "local" if judge_has_models or plain["models"] or "model" in plain["llm"] else "starter"


@contextmanager
def _explained(secrets: Sequence[str]) -> Iterator[None]:
    """Turn Hydra's many-line errors into one line."""
    try:
        yield
    except InputError:
        raise
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        advice = suggest(name, error.options) if error.options else ""
        if name in ("joblib", "ray") or name.startswith("submitit"):
            advice = f"Install the '{name.partition('_')[0]}' extra of widedeep."
        raise InputError(f"'{name}' is not a choice for {group or 'config'}. {advice}") from None
    except MissingMandatoryValue as error:
        raise InputError(f"Set {error.full_key}: it has no default.") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        causes = [str(cause) for cause in (error, error.__cause__) if cause]
        lines = [line.strip() for cause in causes for line in cause.splitlines()]
        wanted = [line for line in dict.fromkeys(lines) if line and not _NOISE.match(line)]
        raise InputError(redact(f"Bad configuration: {' '.join(wanted)}", secrets)) from None
