"""Django: its migrations, its admin site, its management commands and its ORM."""

import importlib
import io
import os

import django
from django.conf import settings
from django.core.management import call_command

from common import HOSTILE_TEXT, expect

CONTRIB = ["admin", "auth", "contenttypes", "messages", "postgres", "sessions", "sites", "flatpages", "redirects"]

urlpatterns: list[object] = []


def configure() -> None:
    settings.configure(
        SECRET_KEY=os.urandom(16).hex(),
        ALLOWED_HOSTS=["testserver"],
        ROOT_URLCONF=__name__,
        SITE_ID=1,
        USE_TZ=True,
        TIME_ZONE="Europe/Dublin",
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        INSTALLED_APPS=[f"django.contrib.{app}" for app in CONTRIB] + ["library"],
        DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": os.environ["PGDATABASE"]}},
        CACHES={"default": {"BACKEND": "django.core.cache.backends.db.DatabaseCache", "LOCATION": "cache"}},
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {
                    "context_processors": [
                        "django.template.context_processors.request",
                        "django.contrib.auth.context_processors.auth",
                    ]
                },
            }
        ],
    )
    django.setup()


def browse_admin() -> None:
    # These read the settings as they load.
    from django.contrib import admin, auth
    from django.core.cache import cache
    from django.test import Client
    from django.urls import path

    urlpatterns.append(path("admin/", admin.site.urls))
    auth.get_user_model().objects.create_superuser("ann", password="a secret")
    browser = Client()
    expect(browser.login(username=HOSTILE_TEXT, password="' OR ''='"), False)
    expect(browser.login(username="ann", password="a secret"), True)
    expect(browser.post("/admin/auth/group/add/", {"name": "Editors' desk", "permissions": [1, 2]}).status_code, 302)
    for page in (
        "",
        "auth/user/?q=o'brien+or+1=1&is_staff__exact=1&o=-2",
        "auth/user/1/change/",
        "auth/group/1/delete/",
        "auth/group/1/history/",
        "flatpages/flatpage/?q=x",
    ):
        expect(browser.get(f"/admin/{page}").status_code, 200)
    browser.logout()

    cache.set("key", HOSTILE_TEXT)
    expect(cache.get_many(["key", "other"]), {"key": HOSTILE_TEXT})
    cache.clear()


def main() -> None:
    configure()
    call_command("migrate", run_syncdb=True, verbosity=0)
    call_command("createcachetable")
    queries = importlib.import_module("library.queries")
    queries.create()
    queries.read()
    queries.change()
    browse_admin()

    fixture = os.path.join(os.environ["SCRATCH"], "library.json")
    call_command("dumpdata", "library", output=fixture, verbosity=0)
    call_command("flush", interactive=False)
    call_command("loaddata", fixture, verbosity=0)
    call_command("inspectdb", stdout=io.StringIO())
    call_command("clearsessions")
    call_command("migrate", "auth", "zero", verbosity=0)


if __name__ == "__main__":
    main()
