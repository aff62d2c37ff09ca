package bank

import (
	"context"
	"strconv"
	"time"

	"github.com/pgmoat/pgmoat/internal/profile"
)

// customerPause keeps the profile's evidence fresh, and the console's charts quiet.
const customerPause = 20 * time.Second

// visit plays the nth simulated customer, who logs in and looks for a branch through the firewall.
func (b *Bank) visit(ctx context.Context, n int) error {
	customer := [][3]string{{"ann", "sunflower", "Le"}, {"bo", "tiramisu", "Oslo"}, {"chen", "kayak-1987", "Lis"}, {"ann", "sunflower" + strconv.Itoa(n), "L"}}[n%4]
	values := map[string]string{"name": customer[0], "password": customer[1], "city": customer[2]}
	for _, f := range forms {
		if f.Writes {
			continue
		}
		if err := b.run(ctx, true, &result{SQL: f.statement(func(field string) string { return values[field] })}); err != nil {
			return err
		}
	}
	return nil
}

// welcomeCustomers returns when pgmoat has seen enough of them to know the
// bank's usual statements. More keep coming until ctx ends.
func (b *Bank) welcomeCustomers(ctx context.Context) error {
	for n := range profile.UsualRuns {
		if err := b.visit(ctx, n); err != nil {
			return err
		}
	}
	go func() {
		for n, pause := 0, time.Tick(customerPause); ; n++ {
			select {
			case <-pause:
				_ = b.visit(ctx, n) // the visitor's own requests show any fault
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}
