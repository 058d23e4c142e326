"""Score a model on questions whose answers are known."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import click

from phpclaw_admin import __version__
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.cli.context import open_console
from phpclaw_admin.cli.failures import INTERRUPTED
from phpclaw_admin.cli.output import note, one_line, say, say_json, say_table
from phpclaw_admin.core.console import console
from phpclaw_admin.operations.evaluation.questions import Question
from phpclaw_admin.operations.evaluation.running import Answer, choose_questions, open_exam
from phpclaw_admin.plurals import counted
from phpclaw_admin.providers.chain import build_chain
from phpclaw_admin.providers.types import Provider
from phpclaw_admin.settings.endpoints import endpoint_of, for_one_run
from phpclaw_admin.settings.in_force import Settings, settings_for
from phpclaw_admin.store.database import db

_OUTAGES_IN_A_ROW = 3


@click.command("eval")
@click.option("--provider", metavar="SLUG", default="", help="Score this provider, not the one in Settings.")
@click.option("--model", metavar="NAME", default="", help="Score this model.")
@click.option("--only", metavar="NAME", multiple=True, help="A question's id or a sample site. Repeatable.")
@click.option("--count", metavar="N", type=click.IntRange(1), help="Ask only so many, evenly spread.")
@click.option("--max-output", metavar="N", type=click.IntRange(16), help="Cap each reply at so many tokens.")
@click.option("--list", "list_only", is_flag=True, help="Print the questions, and ask none.")
@click.option("--json", "as_json", is_flag=True, help="Print the score and every reply as one JSON object.")
def evaluate(
    provider: str,
    model: str,
    only: Sequence[str],
    count: int | None,
    max_output: int | None,
    list_only: bool,
    as_json: bool,
) -> None:
    """Score a model on 40 questions with known answers.

    They are about sample sites in a temporary folder: your own sites and conversations are not touched.
    Your provider bills the calls as usual. Ctrl+C prints the score so far.
    """
    questions = choose_questions(only, count)
    if list_only and as_json:
        return say_json([_question_json(each) for each in questions])
    if list_only:
        return say_table([(each.id, each.site, each.text) for each in questions], ("ID", "SITE", "QUESTION"))
    open_console()
    settings = for_one_run(settings_for(), CONSOLE, provider, model)
    chain = _chain(settings, max_output or 0)
    db.session.commit()  # Frees the store's connection for the long wait.
    note(f"Asking {chain.slug} ({chain.model}) {counted(len(questions), 'question')}.")
    answers: list[Answer] = []
    try:
        for answer in _answers(questions, chain, settings["max_tools_per_turn"]):
            answers.append(answer)
            (note if as_json else say)(_line(answer))
    except KeyboardInterrupt:
        raise click.exceptions.Exit(INTERRUPTED) from None
    finally:
        score = _score(chain, answers, len(questions))
        if as_json:
            say_json(score | {"answers": list(map(_answer_json, answers))})
        elif score["marked"]:
            say(_summary(score))
    if outages := [answer for answer in answers if answer.is_outage]:
        raise click.ClickException(f"The score is incomplete. {outages[-1].reply}")
    return None


def _chain(settings: Settings, output_tokens: int) -> Provider:
    """With no cache or fallback, which would answer in the model's place, and no mark on Health."""
    return build_chain(
        replace(endpoint_of(settings), output_tokens=output_tokens).build().inner,
        fallback=None,
        state=console().state,
        rate_limit_rpm=settings["rate_limit_rpm"],
        rate_limit_key="provider:",
        cache_ttl=None,
        cache_scope="",
    )


def _answers(questions: Sequence[Question], provider: Provider, max_tools: int) -> Iterator[Answer]:
    outages = 0
    with open_exam() as exam:
        for question in questions:
            yield (answer := exam.ask(question, provider, max_tools))
            outages = outages + 1 if answer.is_outage else 0
            if outages == _OUTAGES_IN_A_ROW:
                return


def _line(answer: Answer) -> str:
    cost = f"{answer.usage.total:6,} tokens  {answer.seconds:5.1f} s"
    line = f"{answer.verdict:8}  {answer.question.id:16}  {cost}"
    if answer.verdict == "right":
        return line
    return f"{line}  expected {answer.expected.value}: {one_line(answer.reply, 100)}"


def _score(provider: Provider, answers: Sequence[Answer], questions: int) -> dict[str, Any]:
    marked = [answer for answer in answers if not answer.is_outage]
    verdicts = Counter(answer.verdict for answer in marked)
    return {
        "version": __version__,
        "provider": provider.slug,
        "model": provider.model,
        "questions": questions,
        "marked": len(marked),
        "right": verdicts["right"],
        "accuracy": round(verdicts["right"] / len(marked), 3) if marked else None,
        "verdicts": dict(verdicts.most_common()),
        "input_tokens": sum(answer.usage.input_tokens for answer in answers),
        "output_tokens": sum(answer.usage.output_tokens for answer in answers),
        "seconds": round(sum(answer.seconds for answer in answers), 1),
        "median_seconds": round(median(answer.seconds for answer in marked), 1) if marked else None,
    }


def _summary(score: dict[str, Any]) -> str:
    others = [f"{count} {verdict}" for verdict, count in score["verdicts"].items() if verdict != "right"]
    if unmarked := score["questions"] - score["marked"]:
        others.append(f"{unmarked} more not marked")
    return (
        f"\nModel:     {score['provider']} ({score['model']})\n"
        f"Accuracy:  {score['right']} of {score['marked']} ({score['accuracy']:.0%})"
        f"{'; ' if others else ''}{', '.join(others)}\n"
        f"Tokens:    {score['input_tokens']:,} in, {score['output_tokens']:,} out\n"
        f"Time:      {score['seconds']:,} s; the median question took {score['median_seconds']} s"
    )


def _question_json(question: Question) -> dict[str, Any]:
    return {"id": question.id, "site": question.site, "question": question.text}


def _answer_json(answer: Answer) -> dict[str, Any]:
    return _question_json(answer.question) | {
        "expected": str(answer.expected.value),
        "verdict": answer.verdict,
        "reply": answer.reply,
        "tool_calls": [{"tool_name": call.name, "tool_input": call.arguments} for call in answer.calls],
        "input_tokens": answer.usage.input_tokens,
        "output_tokens": answer.usage.output_tokens,
        "seconds": round(answer.seconds, 1),
    }
