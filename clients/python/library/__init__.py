"""A Django app for with_django.py."""
