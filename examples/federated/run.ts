export interface Running {
  greeting: string;
  close(): Promise<void>;
}

/** Starts it, and closes it on SIGTERM or Ctrl-C. */
export function run(start: () => Promise<Running>): void {
  const live = async (): Promise<void> => {
    const running = await start();
    // The listeners stay on, since npm and a terminal may each pass on the same signal.
    await new Promise((resolve) => {
      process.on('SIGTERM', resolve).on('SIGINT', resolve);
      console.log(running.greeting);
    });
    await running.close();
    console.log('Closed.');
  };
  live().catch((error: unknown) => {
    console.error(error);
    process.exit(1);
  });
}
