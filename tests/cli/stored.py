"""What commands left in the store of `core`, read afresh."""

import re

from sqlalchemy import select

from phpclaw_admin.store.database import db
from phpclaw_admin.store.models import StoredMessage


def conversation_in(text):
    return re.findall(r"conversation ([0-9A-Z]{26})", text)[-1]


def stored_messages():
    rows = db.session.execute(
        select(StoredMessage.role, StoredMessage.content).order_by(StoredMessage.id)
    ).all()
    db.session.commit()
    return [tuple(row) for row in rows]


def questions_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"]
