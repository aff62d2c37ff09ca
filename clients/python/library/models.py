from django.contrib.postgres import fields, indexes
from django.db import models


class Author(models.Model):
    name = models.CharField(max_length=100, unique=True)
    born = models.DateField(null=True)


class Genre(models.Model):
    label = models.SlugField()


class Book(models.Model):
    title = models.CharField(max_length=200, db_index=True)
    author = models.ForeignKey(Author, models.CASCADE, related_name="books")
    genres = models.ManyToManyField(Genre)
    price = models.DecimalField(max_digits=6, decimal_places=2)
    pages = models.PositiveIntegerField()
    published = models.DateTimeField()
    keywords = fields.ArrayField(models.TextField(), default=list)
    details = models.JSONField(default=dict)
    ages = fields.IntegerRangeField(null=True)

    class Meta:
        indexes = (indexes.GinIndex(fields=["keywords"], name="book_keywords"),)
        constraints = (models.UniqueConstraint(fields=["title"], condition=models.Q(pages__gt=0), name="one_edition"),)
