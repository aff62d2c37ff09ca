import java.io.IOException;
import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.List;
import org.postgresql.PGConnection;

/** The JDBC driver in each of its ways to send a statement, and the metadata calls that tools make. */
final class WithJdbc {
    private WithJdbc() {}

    public static void main(String[] args) throws SQLException, IOException {
        for (String options : List.of("prepareThreshold=1&autosave=always", "reWriteBatchedInserts=true", "preferQueryMode=simple")) {
            try (Connection connection = DriverManager.getConnection(Checks.URL + "?" + options, Checks.USER, Checks.PASSWORD)) {
                Checks.expect(connection.isValid(30), true);
                connection.setSchema("public");
                connection.setClientInfo("ApplicationName", "Ann's importer");
                connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
                connection.setAutoCommit(false);
                read(connection);
                write(connection);
                connection.rollback();
            }
        }
        try (Connection connection = DriverManager.getConnection(Checks.URL, Checks.USER, Checks.PASSWORD)) {
            describe(connection.getMetaData());
            connection.setAutoCommit(false);
            useExtras(connection);
        }
    }

    private static int count(ResultSet rows) throws SQLException {
        try (rows) {
            int count = 0;
            while (rows.next()) {
                count++;
            }
            return count;
        }
    }

    private static int query(Connection connection, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setObject(i + 1, values[i]);
            }
            statement.setFetchSize(64);
            return count(statement.executeQuery());
        }
    }

    private static void read(Connection c) throws SQLException {
        Checks.expect(query(c, "SELECT * FROM ORDERS WHERE PLACED_AT > ? AND TOTAL >= ?", new Timestamp(0), new BigDecimal("-0.5")), 200);
        Checks.expect(query(c, "SELECT * FROM CUSTOMERS WHERE 0=1"), 0);
        Checks.expect(query(c, "select c.id from customers c where 1=1 and (c.name=? or c.active=?) order by c.id", Checks.HOSTILE_TEXT, false), 4);
        Checks.expect(query(c, "select id from customers where (? is null or country=?) and profile ?? 'tier'", "IE", "IE"), 10);
        Checks.expect(query(c, "select {fn ucase(name)} from products where name like ? {escape '|'} and {fn length(sku)} < 6", "Red%"), 3);
        Checks.expect(query(c, "select id from orders where placed_at < {d '2024-02-05'} offset ? rows fetch next ? rows only", 1, 5), 1);
        Checks.expect(query(c, "/* load Order */ select o1_0.id,case when o1_0.note is null then 0 else 1 end from orders o1_0 where o1_0.id in (?,?) for no key update", 1L, 2L), 2);
    }

    private static void write(Connection connection) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO reviews (product_id, stars, body) VALUES (?, ?, ?)")) {
            for (int i = 1; i <= 5; i++) {
                insert.setInt(1, i);
                insert.setShort(2, (short) i);
                insert.setString(3, Checks.HOSTILE_TEXT);
                insert.addBatch();
            }
            Checks.expect(insert.executeBatch().length, 5);
        }
        Savepoint savepoint = connection.setSavepoint();
        try (Statement statement = connection.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE)) {
            statement.executeUpdate("INSERT INTO categories (title) VALUES ('Men''s')", Statement.RETURN_GENERATED_KEYS);
            Checks.expect(count(statement.getGeneratedKeys()), 1);
            statement.execute("UPDATE products SET stock = 0 WHERE id = 1; DELETE FROM reviews WHERE stars = 1");
            try (ResultSet rows = statement.executeQuery("SELECT id, title FROM categories WHERE id = 2")) {
                rows.next();
                Checks.expect(rows.getMetaData().isAutoIncrement(1), true);
                rows.updateString("title", Checks.HOSTILE_TEXT);
                rows.updateRow();
                rows.refreshRow();
            }
        }
        connection.rollback(savepoint);
    }

    private static void useExtras(Connection connection) throws SQLException, IOException {
        Array ids = connection.createArrayOf("int4", new Integer[] {1, 2});
        Checks.expect(query(connection, "select id from products where id = any(?) and image <> ?", ids, new byte[] {39}), 2);
        try (CallableStatement call = connection.prepareCall("{? = call lifetime_value(?)}")) {
            call.registerOutParameter(1, Types.NUMERIC);
            call.setInt(2, 40);
            call.execute();
            Checks.expect(call.getBigDecimal(1), BigDecimal.ZERO);
        }
        try (Statement statement = connection.createStatement(); ResultSet rows = statement.executeQuery("SELECT 4242::oid")) {
            rows.next();
            Checks.expect(rows.getBlob(1).length(), 14L); // by the protocol's function calls
        }
        StringReader views = new StringReader("2024-01-01;/start\n");
        Checks.expect(connection.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY page_views (viewed_on, path) FROM STDIN DELIMITER ';'", views), 1L);
    }

    private static void describe(DatabaseMetaData meta) throws SQLException {
        meta.getSQLKeywords();
        meta.getMaxColumnNameLength();
        meta.getDefaultTransactionIsolation();
        for (ResultSet rows : List.of(
                meta.getCatalogs(),
                meta.getSchemas(),
                meta.getTypeInfo(),
                meta.getTables(null, null, "%", null),
                meta.getTables(null, "public", "order%", new String[] {"TABLE", "VIEW"}),
                meta.getColumns(null, "public", "products", "%"),
                meta.getPrimaryKeys(null, "public", "order_items"),
                meta.getImportedKeys(null, "public", "order_items"),
                meta.getExportedKeys(null, null, "customers"),
                meta.getCrossReference(null, "public", "orders", null, "public", "order_items"),
                meta.getIndexInfo(null, "public", "products", false, true),
                meta.getBestRowIdentifier(null, "public", "orders", DatabaseMetaData.bestRowSession, false),
                meta.getTablePrivileges(null, "public", "products"),
                meta.getColumnPrivileges(null, "public", "products", "%"),
                meta.getFunctions(null, "public", "life%"),
                meta.getFunctionColumns(null, "public", "search_products", "%"),
                meta.getProcedures(null, "public", "%"),
                meta.getUDTs(null, "public", "%", null))) {
            Checks.expect(count(rows) > 0, true);
        }
    }
}
