declare module "fs-native-extensions" {
  const locks: {
    tryLock(fd: number, options?: { shared?: boolean }): boolean;
    unlock(fd: number): void;
  };
  export default locks;
}
