import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** Writes to whichever of the servers in its argument is the primary, until told to stop. */
final class Failover {
    private Failover() {}

    public static void main(String[] args) throws InterruptedException {
        String url = "jdbc:postgresql://" + args[0] + "/postgres?targetServerType=primary&hostRecheckSeconds=0";
        while (true) {
            try (Connection connection = DriverManager.getConnection(url, Checks.USER, Checks.PASSWORD);
                    PreparedStatement beat = connection.prepareStatement("INSERT INTO beats SELECT 'jdbc' FROM going")) {
                while (beat.executeUpdate() > 0) {
                    Thread.sleep(5);
                }
                return;
            } catch (SQLException lost) {
                Thread.sleep(50);
            }
        }
    }
}
