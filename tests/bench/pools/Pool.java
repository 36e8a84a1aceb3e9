// SPDX-License-Identifier: Apache-2.0
// Usage: Pool tuned|defaults ADDRESS TABLE CLIENT...; __init__.py says what it does.

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

public class Pool {
    static final long PAUSE_NANOS = 20_000_000;

    static void write(HikariDataSource pool, String table, String client) {
        for (long number = 1;; number++) {
            String key = client + "-" + number;
            try (Connection connection = pool.getConnection(); Statement statement = connection.createStatement()) {
                statement.executeUpdate("INSERT INTO " + table + " VALUES ('" + key + "')");
                System.out.println(key);
            } catch (SQLException error) {
                // The write's outcome is unknown. What becomes of the connection is up to the pool.
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
    }

    public static void main(String[] arguments) throws Exception {
        String url = "jdbc:mariadb://" + arguments[1] + "/?useSsl=true&trustServerCertificate=true";
        HikariConfig config = new HikariConfig();
        if (arguments[0].equals("tuned")) {
            url += "&connectTimeout=1000&socketTimeout=5000";
            config.setValidationTimeout(250);
            config.setConnectionTimeout(10000);
        }
        config.setJdbcUrl(url);
        config.setUsername("root");
        config.setPassword(System.getenv("MYSQL_PWD"));

        HikariDataSource pool = new HikariDataSource(config);
        for (String client : Arrays.copyOfRange(arguments, 3, arguments.length))
            new Thread(() -> write(pool, arguments[2], client)).start();
        System.in.read();
        Runtime.getRuntime().halt(0);
    }
}
