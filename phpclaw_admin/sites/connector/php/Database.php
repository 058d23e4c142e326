<?php
/** Runs reading statements in a read-only session, under limits of time and size. */

declare(strict_types=1);

namespace PhpClawConnector;

/** The server's refusal of one statement, or our own. */
final class StatementError extends \Exception
{
    public string $state;

    public function __construct(string $state, string $message = '', int $code = 0)
    {
        parent::__construct($message, $code);
        $this->state = $state;
    }
}

abstract class Database
{
    protected const LOCK_SECONDS = 5;
    private const MAX_STATEMENTS = 50;
    /** PHP's memory must hold a reply several times over. */
    private const MAX_BYTES = 16000000;

    protected float $seconds;
    private int $bytes = 0;

    /** Make the session read-only, and set its time limit. */
    abstract public function begin(float $seconds, string $charset): void;

    /** Yield rows of text and nulls. Put each column's name and type in `$result`. */
    abstract protected function rows(string $sql, array &$result): \Generator;

    /** A result for each statement, up to the first that fails or that uses up the time. */
    public function read(array $statements, array $functions, array $masks): array
    {
        $results = [];
        $deadline = microtime(true) + $this->seconds;
        foreach (array_slice($statements, 0, self::MAX_STATEMENTS) as $statement) {
            $sql = (string) base64_decode($statement['sql'], true);
            try {
                if (!Statement::onlyReads($sql, static::DIALECT, $functions[static::DIALECT])) {
                    throw new StatementError('refused');
                }
                $results[] = $this->result($sql, $statement['rows'] ?? PHP_INT_MAX, $masks);
            } catch (StatementError $error) {
                $message = strtr($error->getMessage(), $masks);
                $results[] = ['error' => [$error->getCode(), $error->state, $message]];
                break;
            }
            if (microtime(true) > $deadline) {
                break;
            }
        }
        return $results;
    }

    private function result(string $sql, int $maxRows, array $masks): array
    {
        $started = microtime(true);
        $result = ['rows' => []];
        foreach ($this->rows($sql, $result) as $row) {
            if (count($result['rows']) >= $maxRows) {
                break;
            }
            $cells = [];
            foreach ($row as $cell) {
                $cells[] = $cell === null ? '-' : base64_encode(strtr($cell, $masks));
            }
            $result['rows'][] = $line = implode(',', $cells);
            // A row also takes room of its own in PHP's memory.
            if (($this->bytes += strlen($line) + 64) > self::MAX_BYTES) {
                throw new StatementError('size');
            }
            if (microtime(true) > $started + $this->seconds) {
                throw new StatementError('time');
            }
        }
        return $result + ['seconds' => microtime(true) - $started];
    }
}

final class MySql extends Database
{
    protected const DIALECT = 'mysql';
    /** In these no character contains the byte of a quote or a backslash. */
    private const CHARSETS = '/^(utf8mb4|latin[1257]|cp125[0167]|greek|hebrew|koi8[ru]|tis620)$/D';

    private \mysqli $link;

    public function __construct(\mysqli $link)
    {
        $this->link = $link;
    }

    public function begin(float $seconds, string $charset): void
    {
        mysqli_report(MYSQLI_REPORT_OFF);
        $this->seconds = $seconds;
        $limit = stripos($this->link->server_info, 'mariadb') === false
            ? sprintf('max_execution_time = %d', $seconds * 1000)
            : sprintf('max_statement_time = %.3F', $seconds);
        // With no modes, quotes and backslashes mean what Statement takes them to mean.
        $settings = "sql_mode = '', group_concat_max_len = 1048576, lc_messages = 'en_US', $limit";
        $isReady = preg_match(self::CHARSETS, $charset)
            && $this->link->set_charset($charset)
            && $this->link->query("SET SESSION $settings, lock_wait_timeout = " . self::LOCK_SECONDS)
            && $this->link->query('SET SESSION TRANSACTION READ ONLY')
            && $this->link->query('START TRANSACTION');
        if (!$isReady) {
            throw new Refusal('session');
        }
    }

    protected function rows(string $sql, array &$result): \Generator
    {
        if ($found = $this->link->query($sql, MYSQLI_USE_RESULT)) {
            foreach ($found->fetch_fields() as $field) {
                $result['columns'][] = [$field->name, $field->type, $field->charsetnr === 63];
            }
            while ($row = $found->fetch_row()) {
                yield $row;
            }
        }
        if ($this->link->errno) {
            throw new StatementError($this->link->sqlstate, $this->link->error, $this->link->errno);
        }
        // A server that cuts a value short says so only in a warning.
        $warnings = $this->link->warning_count ? $this->link->query('SHOW WARNINGS') : [];
        foreach ($warnings ?: [] as $warning) {
            $result['warnings'][] = (int) $warning['Code'];
        }
    }
}

final class PostgreSql extends Database
{
    protected const DIALECT = 'postgresql';

    private \PDO $link;

    public function __construct(\PDO $link)
    {
        $this->link = $link;
    }

    public function begin(float $seconds, string $charset): void
    {
        $this->seconds = $seconds;
        $this->link->setAttribute(\PDO::ATTR_ERRMODE, \PDO::ERRMODE_EXCEPTION);
        $this->link->setAttribute(\PDO::ATTR_EMULATE_PREPARES, true);
        $this->link->exec(sprintf(
            "BEGIN READ ONLY; SET LOCAL standard_conforming_strings = on; SET LOCAL client_encoding = 'UTF8';
            SET LOCAL TIME ZONE 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL cursor_tuple_fraction = 1;
            SET LOCAL statement_timeout = %d; SET LOCAL lock_timeout = %d",
            $seconds * 1000,
            self::LOCK_SECONDS * 1000
        ));
    }

    protected function rows(string $sql, array &$result): \Generator
    {
        try {
            $this->link->exec("CLOSE ALL; DECLARE found NO SCROLL CURSOR FOR $sql");
            do {
                $batch = $this->link->query('FETCH 100 FROM found');
                for ($at = count($result['columns'] ?? []); $at < $batch->columnCount(); $at++) {
                    $column = $batch->getColumnMeta($at);
                    $result['columns'][] = [$column['name'], $column['pgsql:oid'], $column['pgsql:oid'] === 17];
                }
                while ($row = $batch->fetch(\PDO::FETCH_NUM)) {
                    yield array_map([self::class, 'text'], $row);
                }
            } while ($batch->rowCount() === 100);
        } catch (\PDOException $error) {
            throw new StatementError((string) $error->getCode(), $error->errorInfo[2] ?? '');
        }
    }

    /** @param mixed $value PDO converts some types. */
    private static function text($value): ?string
    {
        if (is_bool($value)) {
            return $value ? 't' : 'f';
        }
        if (is_float($value)) {
            return var_export($value, true);
        }
        return is_resource($value) ? stream_get_contents($value) : ($value === null ? null : (string) $value);
    }
}
