<?php
/**
 * Tells a statement that only reads from any other. A read-only session is not enough: it can be lifted, and
 * it lets a SELECT write a file. Whatever a server might split into words differently is refused.
 */

declare(strict_types=1);

namespace PhpClawConnector;

final class Statement
{
    private const STRINGS = [
        'mysql' => <<<'REGEX'
            '(?:[^'\\]++|\\.|'')*+' | "(?:[^"\\]++|\\.|"")*+"
            REGEX,
        'postgresql' => <<<'REGEX'
            [eE]'(?:[^'\\]++|\\.|'')*+' | '(?:[^']++|'')*+'
            REGEX,
    ];
    private const QUOTED_NAMES = ['mysql' => '`(?:[^`]++|``)*+`', 'postgresql' => '"(?:[^"]++|"")*+"'];
    /** Words and signs. No comment, variable, semicolon, backslash or other kind of quote is among them. */
    private const OTHERS = [
        'mysql' => '[A-Za-z0-9_$]++ | (?!--|/\*|\*/) [-+*/%=<>!\~^&|(),.]',
        'postgresql' => '[0-9]++(?:[eE][0-9]++)?+(?![A-Za-z_]) | [A-Za-z_][A-Za-z0-9_$]*+'
            . ' | (?!--|/\*|\*/|&["\']) [-+*/%=<>!\~^&|(),.:@?\#\[\]]',
    ];
    /** MySQL needs no space between a number and the next word. */
    private const CHANGES = '/^(\d\w*)?(into|update|delete|merge|lock|share|procedure|outfile|dumpfile)$/';
    /** PostgreSQL can call a function of one argument without brackets, as if it were a column. */
    private const SERVER_FUNCTIONS = '/^"?(pg_(?!(class|attribute|table_is_visible)$)|lo_|dblink|ts_stat)/';
    /** What may stand before a bracket, besides the functions that site.php lists. */
    private const SYNTAX = 'against all and any array as between by case cast char character convert cube
        decimal distinct div else escape except exists extract filter from group group_concat having ilike in
        index intersect interval is join key lateral like limit match materialized mid not numeric offset on or
        over position regexp rlike rollup select sets some straight_join then to union using values varchar
        varying when where xor zone binary datetime float timestamptz';

    /** @param string[] $functions Those that only compute a value. */
    public static function onlyReads(string $sql, string $dialect, array $functions): bool
    {
        if ($sql === 'SHOW TABLES') {
            return true;
        }
        $tokens = self::tokens($sql, $dialect);
        if (!in_array(current(array_diff($tokens, ['('])), ['select', 'with'], true)) {
            return false;
        }
        $callable = array_flip(array_merge($functions, preg_split('/\s+/', self::SYNTAX)));
        foreach ($tokens as $at => $token) {
            [$before, $after] = [$tokens[$at - 1] ?? '', $tokens[$at + 1] ?? ''];
            $isCall = $after === '(' && preg_match('/^[\w$"]/', $token) && !self::namesColumns($tokens, $at);
            if (
                ($isCall && ($before === '.' || !isset($callable[$token])))
                || (preg_match(self::CHANGES, $token) && !($dialect === 'postgresql' && $before === '.'))
                || (in_array($token, ['insert', 'replace'], true) && $after !== '(')
                || ($token === "'" && $after === "'")
                || ($dialect === 'postgresql' && preg_match(self::SERVER_FUNCTIONS, $token))
            ) {
                return false;
            }
        }
        return true;
    }

    /** @return string[] In lower case. A string is ', and a quoted name starts with ". Empty if any is unknown. */
    private static function tokens(string $sql, string $dialect): array
    {
        $kinds = [self::STRINGS[$dialect], self::QUOTED_NAMES[$dialect], self::OTHERS[$dialect]];
        $pattern = '~\G [\ \t\r\n]*+ (?: (' . implode(') | (', $kinds) . ') )~sx';
        $sql = rtrim($sql, " \t\r\n");
        $tokens = [];
        for ($at = 0; $at < strlen($sql); $at += strlen($found[0])) {
            if (!preg_match($pattern, $sql, $found, 0, $at) || strpos($found[0], "\0") !== false) {
                return [];
            }
            $tokens[] = strtolower($found[3] ?? (isset($found[2]) ? '"' . substr($found[2], 1, -1) : "'"));
        }
        return $tokens;
    }

    /** Whether this is `AS name (a, b)` or `name (a, b) AS (SELECT`, which call nothing. */
    private static function namesColumns(array $tokens, int $at): bool
    {
        $end = $at + 2;
        while (preg_match('/^[\w",]/', $tokens[$end] ?? '')) {
            $end++;
        }
        return ($tokens[$at - 1] ?? '') === 'as' || array_slice($tokens, $end, 4) === [')', 'as', '(', 'select'];
    }
}
