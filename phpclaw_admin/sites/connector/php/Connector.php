<?php
/**
 * The core of the phpClaw connector. It answers one console, and only reads.
 *
 * A request is a form of two fields in hex: `request`, which is compressed JSON, and its `signature`.
 * The reply is encrypted for the sender of that one request.
 */

declare(strict_types=1);

namespace PhpClawConnector;

require __DIR__ . '/Database.php';
require __DIR__ . '/Statement.php';

/** Its message is a word that the console turns into a sentence. */
final class Refusal extends \Exception
{
}

abstract class Connector
{
    private const WINDOW_SECONDS = 300;
    private const MAX_REQUEST_BYTES = 4000000;
    private const MAX_SECONDS = 30;

    /** @var array{id: string, version: int, key: string, address: string, functions: array} From site.php. */
    protected array $site;

    /** The site's address, as the CMS knows it. */
    abstract protected function address(): string;

    /** @return string[] Folders that may be writable, best first. */
    abstract protected function folders(): array;

    /** A connection of our own, so that the site's stays as it was. */
    abstract protected function connect(): Database;

    /** Versions, and the few settings that tell how to read the database. */
    abstract protected function facts(): array;

    /** @return array<string, mixed> The site's whole configuration. It is never sent. */
    abstract protected function configuration(): array;

    /** What is installed. */
    abstract protected function inventory(): array;

    /** @return array{size: int, tail: string}|null The end of the debug log. */
    protected function log(): ?array
    {
        return null;
    }

    /** Call `$answer` once the CMS knows what is installed. */
    protected function whenLoaded(callable $answer): void
    {
        $answer();
    }

    protected function beforeExit(): void
    {
    }

    public function __construct(array $site)
    {
        $this->site = $site;
    }

    public function serve(): void
    {
        try {
            $request = $this->signedRequest();
        } catch (Refusal $refusal) {
            $this->send(['refused' => $refusal->getMessage()]);
            return;
        }
        try {
            $this->admit($request);
        } catch (Refusal $refusal) {
            $this->send(['refused' => $refusal->getMessage(), 'nonce' => $request['nonce'], 'time' => time()]);
            return;
        }
        $answer = fn () => $this->send(['nonce' => $request['nonce']] + $this->answer($request));
        empty($request['inventory']) ? $answer() : $this->whenLoaded($answer);
    }

    /** Nothing of a request is unpacked until its signature is known to be right. */
    private function signedRequest(): array
    {
        $packed = self::field('request');
        $signature = self::field('signature');
        if (!function_exists('sodium_crypto_sign_verify_detached') || !function_exists('gzinflate')) {
            throw new Refusal('extensions');
        }
        $signed = "phpclaw-connector\n" . $packed;
        $key = hex2bin($this->site['key']);
        if (strlen($signature) !== 64 || !sodium_crypto_sign_verify_detached($signature, $signed, $key)) {
            throw new Refusal('signature');
        }
        $request = json_decode((string) @gzinflate($packed, self::MAX_REQUEST_BYTES), true);
        if (!is_string($request['nonce'] ?? null) || !preg_match('/^[0-9a-f]{64}$/D', $request['nonce'])) {
            throw new Refusal('request');
        }
        return $request;
    }

    private static function field(string $name): string
    {
        $hex = $_POST[$name] ?? null;
        $isShort = is_string($hex) && strlen($hex) <= self::MAX_REQUEST_BYTES;
        return $isShort ? (string) @hex2bin($hex) : '';
    }

    private function admit(array $request): void
    {
        // A copy of the site has this plugin too, but another address.
        $ours = self::place($this->site['address']);
        $isHere = self::place($this->address()) === $ours
            && self::place($_SERVER['HTTP_HOST'] ?? '') === explode('/', $ours)[0];
        if (!$isHere || ($request['address'] ?? null) !== $this->site['address']) {
            throw new Refusal('address');
        }
        if (!is_int($request['time'] ?? null) || abs(time() - $request['time']) > self::WINDOW_SECONDS) {
            throw new Refusal('clock');
        }
        $this->spend($request['nonce']);
    }

    /** Without its scheme, which a site behind a proxy often has wrong. */
    private static function place(string $address): string
    {
        return rtrim(preg_replace('~^https?://|:(80|443)(?=/|$)~', '', strtolower($address)), '/');
    }

    /** An empty file for each nonce is all that the connector ever writes. */
    private function spend(string $nonce): void
    {
        $parent = current(array_filter($this->folders(), fn (string $path): bool => @is_writable($path)));
        $folder = "$parent/phpclaw-connector-{$this->site['id']}";
        if ($parent === false || !(@mkdir($folder) || is_dir($folder))) {
            throw new Refusal('storage');
        }
        if (!@fopen("$folder/$nonce", 'x')) {
            throw new Refusal(file_exists("$folder/$nonce") ? 'replay' : 'storage');
        }
        // One request in sixteen clears out the nonces that are too old to be accepted anyway.
        foreach ($nonce[0] === '0' ? scandir($folder) : [] as $name) {
            if (strlen($name) === 64 && @filemtime("$folder/$name") < time() - 3 * self::WINDOW_SECONDS) {
                @unlink("$folder/$name");
            }
        }
    }

    private function answer(array $request): array
    {
        try {
            $masks = $this->masks();
            $reply = ['facts' => $this->facts() + ['version' => $this->site['version'], 'php' => PHP_VERSION]];
            if (!empty($request['inventory'])) {
                $reply['inventory'] = $this->inventory();
            }
            if (!empty($request['log']) && ($log = $this->log())) {
                $reply['log'] = ['tail' => base64_encode(strtr($log['tail'], $masks))] + $log;
            }
            if (!empty($request['statements'])) {
                $seconds = min(max((float) $request['seconds'], 0.1), self::MAX_SECONDS);
                $database = $this->connect();
                $database->begin($seconds, $request['charset']);
                $reply['results'] = $database->read($request['statements'], $this->site['functions'], $masks);
            }
            return self::sealed($reply, hex2bin($request['nonce']));
        } catch (Refusal $refusal) {
            return ['refused' => $refusal->getMessage()];
        } catch (\Throwable $error) {
            error_log('phpClaw connector: ' . get_class($error) . " at {$error->getFile()}:{$error->getLine()}");
            return ['refused' => 'failure'];
        }
    }

    /**
     * The configuration's passwords and keys, in case a row or the log quotes one. Each gives way to as many
     * stars, which keeps serialized values whole. Starring an ordinary word would only give it away.
     * A cache's salt is no secret, and is usually the site's domain.
     */
    private function masks(): array
    {
        $masks = [];
        foreach ($this->configuration() as $name => $value) {
            if (
                is_string($value)
                && preg_match('/pass(word|wd)?$|secret|token$|(salt|key|auth)$/i', (string) $name)
                && !preg_match('/cached?_(key_)?salt$/i', (string) $name)
                && !preg_match('/^(.{0,7}|[A-Z]?[a-z]{1,14}|\d{1,11}|put your unique phrase here)$/', $value)
            ) {
                $masks[$value] = str_repeat('*', strlen($value));
            }
        }
        return $masks;
    }

    /** The nonce is an X25519 public key, made for this request alone. */
    private static function sealed(array $reply, string $nonce): array
    {
        $secret = random_bytes(32);
        $key = hash('sha256', sodium_crypto_scalarmult($secret, $nonce), true);
        $packed = gzdeflate(json_encode($reply, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR), 3);
        $sealed = sodium_crypto_aead_chacha20poly1305_ietf_encrypt($packed, $nonce, str_repeat("\0", 12), $key);
        return ['sealed' => base64_encode(sodium_crypto_box_publickey_from_secretkey($secret) . $sealed)];
    }

    /** The marks let the console find the reply among notices that other code prints. */
    private function send(array $reply): void
    {
        $this->beforeExit();
        while (ob_get_level() && @ob_end_clean()) {
            continue;
        }
        if (!headers_sent()) {
            http_response_code(200);
            header('Content-Type: text/plain; charset=utf-8');
            header('Cache-Control: no-store, private');
            header('X-Content-Type-Options: nosniff');
        }
        echo "\n[phpclaw-{$this->site['id']}]", json_encode($reply, JSON_UNESCAPED_SLASHES), "[/phpclaw]\n";
        exit;
    }
}
