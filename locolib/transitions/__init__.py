"""Filling gaps in motion: Harvey and Pal's Recurrent Transition Networks, and a filler for any length."""
