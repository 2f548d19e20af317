import { Command } from 'ioredis';
import type { Client } from './createClient';

const AS_TEXT = { replyEncoding: 'utf8' } as const;

/** Spares a short call the steps that cost it most: measuring each argument, and seeking a transformer for a number. */
class PlainCommand extends Command {
  override toWritable(socket: object): string | Buffer {
    let text = `*${this.args.length + 1}\r\n$${this.name.length}\r\n${this.name}\r\n`;
    for (const arg of this.args as string[]) text += `$${arg.length}\r\n${arg}\r\n`;
    return Buffer.byteLength(text) === text.length ? text : super.toWritable(socket);
  }

  override transformReply(reply: Buffer | Buffer[]): ReturnType<Command['transformReply']> {
    return typeof reply === 'number' ? reply : super.transformReply(reply);
  }
}

/** As `client.call`, for arguments that are flat and text already. */
export function send(client: Client, name: string, args: string[]): Promise<unknown> {
  const command = new PlainCommand(name, [], AS_TEXT);
  command.args = args;
  return client.sendCommand(command) as Promise<unknown>;
}
