package sqltext_test

import (
	"strings"
	"testing"

	"github.com/pgmoat/pgmoat/internal/sqltext"
)

func TestALongListOfIntegersHasTheSkeletonOfAnyNumbers(t *testing.T) {
	key := func(number string) string {
		list := strings.Repeat(number+", "+number+","+number+",\n\t", 40)
		return string(new(sqltext.Skeleton).Cut([]byte("SELECT f("+list+"'a', "+list+"x1, "+list+"1e5, 2 /* , 3, */)"), sqltext.Dialect{}))
	}
	if key("1234567") != key("1.5") {
		t.Errorf("%q\n%q", key("1234567"), key("1.5"))
	}
}
