"""What people call their columns, in English and Chinese."""

import re

_RESPONSES = ("response", "answer", "output", "completion", "reply", "conversation", "text")
_CHINESE_RESPONSES = ("回答", "答案", "回复", "输出", "模型回答")
_SYSTEM = ("system", "system_prompt", "system_message")


def _side(letter: str, digit: str, chinese: str) -> tuple[str, ...]:
    marks = (letter, digit, chinese)
    names = [f"{noun}_{mark}" for noun in _RESPONSES + _CHINESE_RESPONSES for mark in marks]
    after = [f"{mark}_{noun}" for noun in _RESPONSES + _CHINESE_RESPONSES for mark in marks]
    return (*names, *(prefix + name for prefix in ("model_", "模型") for name in after), letter)


def _qualified(*adjectives: str) -> tuple[str, ...]:
    return tuple(f"{adjective}_{noun}" for adjective in adjectives for noun in _RESPONSES[:4])


ROLES: dict[str, tuple[str, ...]] = {
    "question": (
        *("question", "prompt", "query", "instruction", "input", "turns"),
        *("问题", "题目", "提问", "指令", "提示词", "输入", "用户问题", "問題"),
    ),
    "system": _SYSTEM,
    "context": (*_SYSTEM, "context", "contexts", "retrieved_contexts", "背景", "材料", "上下文"),
    "history": ("history", "chat_history", "conversation_history", "previous_turns", "对话历史"),
    "response_a": _side("a", "1", "一"),
    "response_b": _side("b", "2", "二"),
    "chosen": (
        *("chosen", *_qualified("chosen", "preferred"), "response_chosen"),
        *("较好回答", "优选回答"),
    ),
    "rejected": (
        *("rejected", *_qualified("rejected", "non_preferred", "dispreferred")),
        *("response_rejected", "较差回答", "拒绝回答"),
    ),
    "responses": ("responses", "answers", "outputs", "completions", "generations", "candidates"),
    "label": (
        *("label", "winner", "human", "preference", "human_label", "human_preference"),
        *("preferred", "better", "choice", "vote", "gold", "gold_label"),
        *("标签", "标注", "人工标注", "标注结果", "人工标签", "標籤"),
        *("偏好", "胜者", "胜出", "更好"),
    ),
    "votes": ("human_votes", "votes", "labels", "annotations", "preferences"),
    "criteria": (),
    "ranks": ("ranks", "ranking", "rank"),
    "scores": ("scores", "ratings", "rewards", "score", "rating", "reward", "overall_score"),
    "annotator": (
        *("annotator", "annotator_id", "annotator_index", "rater", "judge"),
        *("标注员", "标注人"),
    ),
    "id": ("id", "pair_id", "idx", "uid", "编号", "序号"),
    "group": ("group", "question_id", "prompt_id", "分组", "组", "问题编号"),
    "turn": ("turn", "轮次"),
    "task": ("task", "任务", "任务类型"),
    "source": ("source", "dataset", "category", "subset", "来源", "数据集", "类别"),
    "reference": ("reference", "reference_answer", "参考答案", "标准答案"),
    "model_a": ("model_a", "model_1", "generator_1", "模型a", "模型1"),
    "model_b": ("model_b", "model_2", "generator_2", "模型b", "模型2"),
    "response": (*_RESPONSES[:5], "choices", "text", *_CHINESE_RESPONSES),
}
"""Each role that `data.columns` can set, with the names that it is recognised by."""

NAMES = ROLES | {
    "question_id": ("question_id", "id", "idx", "问题编号", "编号", "序号"),
    "model": ("model", "model_id", "model_name", "generator", "模型"),
    "messages": ("messages", "conversations", "conversation", "dialogue"),
    "winner": ("winner_model_a", "winner_model_b", "winner_tie"),
    "count": ("count", "counts", "n", "times", "frequency", "freq", "weight", "battles", "次数"),
}
"""Those, and the columns that only some kinds of table have."""

EXPECTED = tuple(name for role, names in NAMES.items() if role != "count" for name in names)

BEST = ("best", "best_response", "最佳", "最佳回答")
GRADES = (
    *("label", "labels", "human", "human_label", "human_labels", "human_rating", "human_score"),
    *("rating", "ratings", "grade", "score", "scores", "pass", "passed", "pass_fail", "is_correct"),
    *("标签", "标注", "人工标注", "评分", "人工评分", "分数", "得分", "是否通过"),
)
VOTE_COLUMN = re.compile(r"(annotator|rater|label|human|vote|标注员|标注者|标注人|标注)\d+(label)?")
MARKS_OF_THE_BETTER = ("preferred", "is_preferred", "chosen", "selected", "is_best", "votes")
ARGILLA_VOTES = re.compile(r"responses\.\w+|\w+\.responses")
NOT_BY_PEOPLE = ("suggestions", "predictions")
