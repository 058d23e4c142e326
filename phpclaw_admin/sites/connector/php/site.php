<?php
/** Whom this connector obeys. Nothing here is secret: the key can check a signature, but not make one. */

declare(strict_types=1);

return [
    'id' => '{{id}}',
    'version' => (int) '{{version}}',
    'key' => '{{key}}',
    'address' => '{{address}}',
    // The only functions that a statement may call.
    'functions' => [
        'mysql' => preg_split('/\s+/', '{{mysql}}'),
        'postgresql' => preg_split('/\s+/', '{{postgresql}}'),
    ],
];
