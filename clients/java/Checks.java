import java.util.Objects;

/** What the Java clients share. */
final class Checks {
    /** Looks like an attack, and is only ever sent as a value. */
    static final String HOSTILE_TEXT = "admin'/**/OR/**/2>1;--\\";

    static final String URL =
            "jdbc:postgresql://%s:%s/%s".formatted(System.getenv("PGHOST"), System.getenv("PGPORT"), System.getenv("PGDATABASE"));
    static final String USER = System.getenv("PGUSER");
    static final String PASSWORD = System.getenv("PGPASSWORD");

    private Checks() {}

    static void expect(Object got, Object want) {
        if (!Objects.equals(got, want)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }
}
