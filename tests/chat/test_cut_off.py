from phpclaw_admin.agent.events import TextChunk
from phpclaw_admin.caller import CONSOLE
from phpclaw_admin.chat.turns import start_turn
from tests.support.turns import stored


def test_a_reply_whose_client_left_has_its_figures_checked(model):
    model.script(["We had 4,321 orders ", "and more."])
    turn = start_turn(CONSOLE, "api", "orders?")
    events = turn.events()

    next(event for event in events if isinstance(event, TextChunk))
    events.close()

    assert stored(turn.conversation_id)[-1].unverified_figures == ["4,321"]
