"""The record of requests that were carried out, so that a form or a call acts only once."""
