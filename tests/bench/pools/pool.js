// SPDX-License-Identifier: Apache-2.0
// Usage: pool.js tuned|defaults ADDRESS TABLE CLIENT...; __init__.py says what it does.
'use strict';

const mysql = require('mysql2/promise');
const { setTimeout: sleep } = require('timers/promises');

const PAUSE_MS = 20;

const [settings, host, table, ...clients] = process.argv.slice(2);
const tuned = settings === 'tuned';
const pool = mysql.createPool({
  host, user: 'root', password: process.env.MYSQL_PWD, ssl: { rejectUnauthorized: false },
  ...(tuned ? { connectTimeout: 1000 } : {}),
});

async function queryWithTimeout(sql, values) {
  const connection = await pool.getConnection();
  try {
    return await connection.query({ sql, timeout: 5000 }, values);
  } catch (error) {
    if (error.code === 'PROTOCOL_SEQUENCE_TIMEOUT') connection.destroy();
    throw error;
  } finally {
    connection.release();
  }
}

async function write(client) {
  const query = tuned ? queryWithTimeout : pool.query.bind(pool);
  for (let number = 1; ; number++) {
    const key = `${client}-${number}`;
    try {
      await query(`INSERT INTO ${table} VALUES (?)`, [key]);
      console.log(key);
    } catch {
      // The write's outcome is unknown. What becomes of the connection is up to the pool.
    }
    await sleep(PAUSE_MS);
  }
}

clients.forEach(write);
process.stdin.on('end', () => process.exit()).resume();
