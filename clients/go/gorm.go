package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"
)

type airline struct {
	gorm.Model
	Code    string `gorm:"size:3;uniqueIndex;comment:IATA's code"`
	Name    string `gorm:"not null;default:'unnamed'"`
	Flights []flight
}

type flight struct {
	ID         uint
	AirlineID  uint
	Airline    *airline
	Origin     string `gorm:"index:by_route"`
	Target     string `gorm:"index:by_route"`
	Seats      int    `gorm:"check:seats >= 0"`
	Departs    time.Time
	Extras     map[string]any `gorm:"serializer:json;type:jsonb"`
	Passengers []passenger    `gorm:"many2many:bookings"`
}

type passenger struct {
	ID    uint
	Name  string
	Miles float64
	Photo []byte
}

// withGorm works once with bound values, and once with values written into the text.
func withGorm(ctx context.Context, url string) {
	for _, simple := range []bool{false, true} {
		dialect := postgres.New(postgres.Config{DSN: url, PreferSimpleProtocol: simple})
		db := must(gorm.Open(dialect, &gorm.Config{Logger: logger.Discard, PrepareStmt: !simple})).WithContext(ctx)
		check(db.AutoMigrate(&airline{}, &flight{}, &passenger{}))
		check(db.AutoMigrate(&airline{}, &flight{}, &passenger{})) // now it inspects the catalog
		gormCreate(db)
		gormRead(db)
		gormChange(db)
		check(db.Migrator().RenameColumn(&passenger{}, "Photo", "portrait"))
		check(db.Migrator().DropIndex(&flight{}, "by_route"))
		expect(len(must(db.Migrator().GetTables())), 4)
		check(db.Migrator().DropTable("bookings", &flight{}, &passenger{}, &airline{}))
	}
}

func gormCreate(db *gorm.DB) {
	for i, name := range []string{"Aer O'Lingus", hostileText} {
		carrier := airline{Code: fmt.Sprint("A", i), Name: name}
		for n := range 3 {
			carrier.Flights = append(carrier.Flights, flight{
				Origin: "DUB", Target: fmt.Sprint("LH", n), Seats: 10 * n, Departs: time.Date(2025, 1, 1+n, 8, 0, 0, 0, time.UTC),
				Extras: map[string]any{"meal": n > 0}, Passengers: []passenger{{Name: "Zoë", Miles: -1.5, Photo: []byte{0, 39}}},
			})
		}
		check(db.Create(&carrier).Error)
	}
	check(db.CreateInBatches([]passenger{{Name: "a"}, {Name: "b"}, {Name: "c"}}, 2).Error)
	upsert := clause.OnConflict{Columns: []clause.Column{{Name: "code"}}, DoUpdates: clause.AssignmentColumns([]string{"updated_at"})}
	check(db.Clauses(upsert).Create(&airline{Code: "A0"}).Error)
	check(db.Where(airline{Code: "ZZ"}).Attrs(airline{Name: "New"}).FirstOrCreate(&airline{}).Error)
}

func gormRead(db *gorm.DB) {
	var found airline
	check(db.Preload("Flights", "seats > ?", 0).Preload("Flights.Passengers").First(&found, "name = ?", hostileText).Error)
	expect(len(found.Flights), 2)

	for _, c := range []struct {
		query *gorm.DB
		want  int
	}{
		{db.Where(map[string]any{"origin": "DUB", "target": []string{"LH0", "LH1"}}), 4},
		{db.Where("id IN ?", []int{}), 0},
		{db.Where("seats = ?", 0).Or("seats >= ?", 20).Order("departs desc").Limit(3).Offset(1), 3},
		{db.Not(&flight{Target: "LH0"}).Where(db.Where("origin LIKE ?", "D%").Or("origin IS NULL")), 4},
		{db.Where("(origin, target) IN ?", [][]any{{"DUB", "LH0"}, {"ORK", "LH1"}}), 2},
		{db.Where("seats > (?)", db.Table("flights").Select("AVG(seats)")), 2},
		{db.Joins("Airline").Where(`"Airline".code = @code`, map[string]any{"code": "A0"}), 3},
		{db.Joins("JOIN bookings b ON b.flight_id = flights.id AND b.passenger_id <> ?", 0).Distinct("origin"), 1},
		{db.Where("extras ->> 'meal' = ?", "true").Clauses(clause.Locking{Strength: "UPDATE", Options: "NOWAIT"}), 4},
		{db.Select("target, sum(seats) AS seats").Group("target").Having("count(*) > ?", 1), 3},
		{db.Table("(?) AS flights", db.Model(&flight{}).Where("departs BETWEEN ? AND ?", time.Unix(0, 0), time.Unix(1<<31, 0))), 6},
	} {
		var flights []flight
		var total int64
		query := c.query.Session(&gorm.Session{})
		check(query.Find(&flights).Error)
		expect(len(flights), c.want)
		check(db.Table("(?) AS matching", query.Model(&flight{})).Count(&total).Error)
		expect(int(total), c.want)
	}
	check(db.FindInBatches(&[]passenger{}, 4, func(*gorm.DB, int) error { return nil }).Error)
}

func gormChange(db *gorm.DB) {
	var last flight
	check(db.Last(&last).Error)
	last.Seats++
	check(db.Save(&last).Error)
	check(db.Model(&last).Clauses(clause.Returning{}).Update("seats", gorm.Expr("seats - ?", -1)).Error)
	check(db.Model(&last).Association("Passengers").Replace(&passenger{Name: "stand-by"}))
	expect(db.Model(&last).Association("Passengers").Count(), 1)
	check(db.Model(&passenger{}).Where("1 = 1").Update("miles", 0).Error) // GORM's way to mean every row

	undone := errors.New("undone")
	check(db.Transaction(func(tx *gorm.DB) error {
		nested := tx.Transaction(func(tx *gorm.DB) error { return errors.Join(tx.Select("Passengers").Delete(&last).Error, undone) })
		expect(nested.Error(), undone.Error())
		return tx.Where("code = ?", "ZZ").Delete(&airline{}).Error
	}))
	expect(db.Unscoped().Delete(&airline{}, "deleted_at IS NOT NULL").RowsAffected, 1)
}
