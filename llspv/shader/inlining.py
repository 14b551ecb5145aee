from .memory.inlining import inline_for_shader

__all__ = ["inline_for_shader"]
