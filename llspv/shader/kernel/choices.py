from ..memory.choices import Choices

__all__ = ["Choices"]
