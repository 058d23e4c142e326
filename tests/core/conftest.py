from tests.chat.conftest import model

__all__ = ["model"]
