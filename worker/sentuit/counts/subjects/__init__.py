"""Subjects, which are named queries in X's search syntax, and the matcher for them and terms."""

from sentuit.counts.subjects.matcher import Matcher
from sentuit.counts.subjects.syntax import check_subject, check_term, kept_fields, looks_like_query

__all__ = ["Matcher", "check_subject", "check_term", "kept_fields", "looks_like_query"]
