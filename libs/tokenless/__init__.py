"""Cuts what LLM agents pay for tool output, and measures whether it helped."""

__version__ = "0.1.0"
