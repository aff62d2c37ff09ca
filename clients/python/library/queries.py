"""A tour of the ORM. Importing this needs Django to be set up."""

import datetime

from django.contrib.postgres import aggregates, search
from django.db import models, transaction
from django.db.models import Case, Count, Exists, F, OuterRef, Q, Subquery, Value, When, functions

from common import HOSTILE_TEXT, expect
from library.models import Author, Book, Genre

NEW_YEAR = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)

FILTERS = [
    Q(title__icontains="50%_"),
    Q(title__iexact=HOSTILE_TEXT),
    Q(title__regex=r"^Vol\. \d+$") | Q(title__endswith="!"),
    Q(title__contains=F("author__name")),
    Q(author__name__startswith="Flann O'") & ~Q(genres__label="poetry"),
    Q(author__born__isnull=True) | Q(author__born__year__lt=1950),
    Q(pk__in=[1, 2, 3]) | Q(pk__in=[]),
    Q(price__range=(-1, 9.99), pages__gte=F("id") * 2 + 1),
    Q(published__date=NEW_YEAR.date()) | Q(published__week_day=2, published__hour__lt=12),
    Q(published__gt=F("published") - datetime.timedelta(days=1)),
    Q(keywords__overlap=["sea", "o'clock"], keywords__len__gt=0, keywords__0="sea"),
    Q(details__format__in=["cloth", "paper"]) | Q(details__has_any_keys=["isbn"]),
    Q(details__contains={"format": "paper"}, details__size__height__gte=20),
    Q(ages__contains=12),
    Q(title__search="volume sea"),
    Q(author__in=Author.objects.filter(books__pages__gt=100).values("pk")),
]


def create() -> None:
    genres = Genre.objects.bulk_create([Genre(label="poetry"), Genre(label="satire")])
    for name in ("Flann O'Brien", HOSTILE_TEXT):
        author, _ = Author.objects.get_or_create(name=name, defaults={"born": datetime.date(1911, 10, 5)})
        for n in range(3):
            book = author.books.create(
                title=f"Vol. {author.pk}{n}",
                price=5 + n,
                pages=90 * (n + 1),
                published=NEW_YEAR,
                keywords=["sea"],
                details={"format": "paper", "size": {"height": 21}},
                ages=(8, 14),
            )
            book.genres.set(genres[:n])


def read() -> None:
    books = Book.objects.all()
    for condition in FILTERS:
        matching = {book.pk for book in books.filter(condition).select_related("author")}
        expect(books.filter(condition).exists(), bool(matching))
        expect(books.exclude(pk__in=books.filter(condition)).count(), 6 - len(matching))

    newest = books.filter(author=OuterRef("pk")).order_by("-published")
    for query in (
        Author.objects.annotate(n=Count("books", filter=Q(books__price__lt=7))).filter(n__gt=0).order_by("-n"),
        Author.objects.annotate(latest=Subquery(newest.values("title")[:1])).filter(Exists(newest)),
        Author.objects.annotate(titles=aggregates.StringAgg("books__title", "; "), ids=aggregates.ArrayAgg("books__id")),
        Author.objects.prefetch_related("books__genres").order_by(F("born").desc(nulls_last=True)),
        books.annotate(band=Case(When(pages__lt=100, then=Value("short")), default=Value("long"))).values("band").distinct(),
        books.annotate(place=models.Window(functions.Rank(), partition_by=F("author"), order_by=F("price").asc())),
        books.annotate(month=functions.TruncMonth("published")).values("month").annotate(models.Avg("price")),
        books.annotate(
            code=functions.Concat(
                functions.Upper(functions.Substr("title", 1, 3)),
                functions.Cast("id", models.TextField()),
                output_field=models.TextField(),
            )
        ),
        books.annotate(letter=functions.Chr(functions.Ord("title") + 1, output_field=models.TextField())),
        books.annotate(rank=search.SearchRank(search.SearchVector("title", weight="A"), search.SearchQuery("vol"))),
        books.values_list("title").union(Author.objects.values_list("name")).order_by("title")[1:4],
        books.order_by("author", "-price").distinct("author"),
        books.order_by("?")[:1],
        books.dates("published", "year"),
    ):
        expect(len(query) > 0, True)
    expect(sum(1 for _ in books.iterator(chunk_size=2)), 6)
    expect(books.distinct().aggregate(total=models.Sum("pages"))["total"], 1080)
    books.filter(pages=90).explain()


def change() -> None:
    with transaction.atomic():
        books = list(Book.objects.select_for_update(skip_locked=True, of=("self",)).filter(pages__lt=200))
        for book in books:
            book.pages += 1
        Book.objects.bulk_update(books, ["pages", "details"])
        Book.objects.filter(genres__label="satire").update(price=F("price") * 2)
        Author.objects.update_or_create(name=HOSTILE_TEXT, defaults={"born": None})
    expect(Author.objects.filter(name=HOSTILE_TEXT).delete()[1]["library.Book"], 3)
